package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"nuruk/schemas/migrations"
)

// ClickHouse's error codes.
const (
	unknownTable    = 60
	unknownDatabase = 81
)

// Migrate brings the database up to this build's schema, creating it if need
// be. Processes may call it at once. With nothing to do, it only reads.
func (h *History) Migrate(ctx context.Context) error {
	applied, err := Select[migration](ctx, h, "SELECT name FROM migrations")
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && (exception.Code == unknownTable || exception.Code == unknownDatabase) {
		err = h.create(ctx)
	}
	if err != nil {
		return fmt.Errorf("open the history at %s: %w", h.options.Addr[0], err)
	}
	names, _ := fs.Glob(migrations.Files, "*.sql")
	for _, name := range names {
		if slices.Contains(applied, migration{name}) {
			continue
		}
		if err := h.apply(ctx, name); err != nil {
			return fmt.Errorf("apply migration %s: %w", name, err)
		}
	}
	return nil
}

type migration struct {
	Name string `ch:"name"`
}

func (h *History) create(ctx context.Context) error {
	options := h.options
	options.Auth.Database = ""
	server, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+Identifier(h.options.Auth.Database)); err != nil {
		return err
	}
	return h.conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS migrations (name String) ENGINE = ReplacingMergeTree ORDER BY name")
}

func (h *History) apply(ctx context.Context, name string) error {
	script, err := migrations.Files.ReadFile(name)
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(script), ";\n"), ";\n") {
		if err := h.conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return Insert(ctx, h, "migrations", []migration{{name}})
}
