package history

import (
	"context"
	"errors"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"
)

// unknownDatabase is ClickHouse's error code.
const unknownDatabase = 81

// Migrate brings the database up to this build's schema, creating it if need
// be. Processes may call it at once. With nothing to do, it only reads.
func (h *History) Migrate(ctx context.Context) error {
	err := h.conn.Exec(ctx, "SELECT 1")
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && exception.Code == unknownDatabase {
		err = h.create(ctx)
	}
	if err == nil {
		err = h.checkWhole(ctx)
	}
	if err != nil {
		return fmt.Errorf("open the history at %s: %w", h.options.Addr[0], err)
	}
	files, err := h.migrationFiles(ctx)
	if err != nil {
		return err
	}
	options := h.options
	db := clickhouse.OpenDB(&options)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, files, goose.WithIsolateDDL(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrate the history at %s: %w", h.options.Addr[0], err)
	}
	return nil
}

func (h *History) create(ctx context.Context) error {
	server, err := h.connectWithoutDatabase()
	if err != nil {
		return err
	}
	defer server.Close()
	return server.Exec(ctx, "CREATE DATABASE IF NOT EXISTS {name:Identifier}", Values{"name": h.options.Auth.Database}.Args()...)
}
