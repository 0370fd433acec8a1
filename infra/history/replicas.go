package history

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"testing/fstest"

	"github.com/ClickHouse/clickhouse-go/v2"

	"nuruk/schemas/migrations"
)

// ErrSplit means that each insert would reach only one of several servers.
var ErrSplit = errors.New("the address leads to several servers that do not replicate the history, which would split it; " +
	"name one server, or a database with the Replicated engine")

// probes is how many connections are made to see whether a balancer spreads them over several servers.
const probes = 6

// A server is what one connection finds of the history.
type server struct {
	Identity   string `ch:"identity"`
	Replicated bool   `ch:"replicated"`
}

const serverSQL = `
WITH
    (SELECT any(toString(uuid)) FROM system.databases WHERE name = {name:String}) AS database_id,
    (SELECT any(engine) FROM system.databases WHERE name = {name:String}) AS database_engine,
    (SELECT any(engine) FROM system.tables WHERE database = {name:String} AND name = 'event_log') AS table_engine
SELECT
    ifNull(concat(hostName(), database_id), '') AS identity,
    toBool(ifNull(match(if(table_engine = '', database_engine, table_engine), '^(Replicated|Shared)'), 0)) AS replicated`

// checkWhole refuses an address that leads to several servers, unless they replicate the history.
func (h *History) checkWhole(ctx context.Context) error {
	if h.whole.Load() {
		return nil
	}
	identities, replicated := map[string]bool{}, true
	for range probes {
		found, err := h.probe(ctx)
		if err != nil {
			return err
		}
		identities[found.Identity], replicated = true, replicated && found.Replicated
	}
	if len(identities) > 1 && !replicated {
		return ErrSplit
	}
	h.whole.Store(true)
	return nil
}

func (h *History) probe(ctx context.Context) (found server, err error) {
	conn, err := h.connectWithoutDatabase()
	if err != nil {
		return found, err
	}
	defer conn.Close()
	err = conn.QueryRow(ctx, serverSQL, Values{"name": h.options.Auth.Database}.Args()...).ScanStruct(&found)
	return found, err
}

func (h *History) connectWithoutDatabase() (clickhouse.Conn, error) {
	options := h.options
	options.Auth.Database = ""
	return clickhouse.Open(&options)
}

// migrationFiles gives tables replicated engines in a Replicated database, which by itself copies only their definitions.
func (h *History) migrationFiles(ctx context.Context) (fs.FS, error) {
	var engine string
	err := h.conn.QueryRow(ctx, "SELECT engine FROM system.databases WHERE name = currentDatabase()").Scan(&engine)
	if err != nil || engine != "Replicated" {
		return migrations.Files, err
	}
	return withReplicatedEngines(migrations.Files)
}

func withReplicatedEngines(files fs.FS) (fs.FS, error) {
	names, err := fs.Glob(files, "*.sql")
	if err != nil {
		return nil, err
	}
	replicated := fstest.MapFS{}
	for _, name := range names {
		sql, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		replicated[name] = &fstest.MapFile{Data: bytes.ReplaceAll(sql, []byte("ENGINE = "), []byte("ENGINE = Replicated"))}
	}
	return replicated, nil
}
