// Package history keeps events, metrics, failures and scores in ClickHouse.
package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/infra/tlsconfig"
)

// A History is a database in ClickHouse. It is safe for concurrent use.
type History struct {
	conn    clickhouse.Conn
	options clickhouse.Options
	// whole says that the address has been seen to lead to one copy of the history.
	whole atomic.Bool
	// accountReadonly is the account's own readonly setting, once it has been asked for.
	accountReadonly atomic.Pointer[uint8]
}

// Open prepares a client for http(s)://USER:PASSWORD@HOST:PORT[/DATABASE]. The
// database is "nuruk" by default. The server need not be up yet.
func Open(url string) (*History, error) {
	if strings.HasPrefix(url, "https://") { // the driver wants to be told twice
		separator := "?"
		if strings.Contains(url, "?") {
			separator = "&"
		}
		url += separator + "secure=true"
	}
	options, err := clickhouse.ParseDSN(url)
	if err != nil || options.Protocol != clickhouse.HTTP {
		return nil, errors.New("the ClickHouse URL must look like http://USER:PASSWORD@HOST:8123/DATABASE")
	}
	if options.TLS != nil {
		if options.TLS, err = tlsconfig.Load(); err != nil {
			return nil, err
		}
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, "nuruk")
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	conn, err := clickhouse.Open(options)
	if err != nil {
		return nil, err
	}
	return &History{conn: conn, options: *options}, nil
}

// Close releases the connections.
func (h *History) Close() { _ = h.conn.Close() }

// Insert adds rows, whose ch tags name the columns, to a table.
func Insert[T any](ctx context.Context, h *History, table string, rows []T) error {
	if len(rows) == 0 {
		return nil
	}
	batch, err := h.conn.PrepareBatch(ctx, "INSERT INTO "+table)
	if err != nil {
		return fmt.Errorf("write %s: %w", table, err)
	}
	defer batch.Close()
	for i := 0; i < len(rows) && err == nil; i++ {
		err = batch.AppendStruct(&rows[i])
	}
	if err == nil {
		err = batch.Send()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", table, err)
	}
	return nil
}

// Exec runs a statement that returns no rows.
func (h *History) Exec(ctx context.Context, sql string, args ...any) error {
	return h.conn.Exec(ctx, sql, args...)
}

// Values are a query's parameters, which it names as in {run:String}. The server reads them apart from the SQL.
type Values map[string]string

// Args returns them as the arguments of a query.
func (v Values) Args() (args []any) {
	for name, value := range v {
		args = append(args, clickhouse.Named(name, value))
	}
	return args
}

// Select returns the rows of a query. Its arguments are [Values.Args], or one for each ? in it.
func Select[T any](ctx context.Context, h *History, sql string, args ...any) ([]T, error) {
	var rows []T
	err := h.conn.Select(ctx, &rows, sql, args...)
	return rows, err
}

// Print runs a query, which may change no table, and writes the result in one
// of ClickHouse's output formats. JSONEachRow comes as one array.
func (h *History) Print(ctx context.Context, w io.Writer, sql, format string, args ...any) error {
	return h.print(ctx, w, sql, format, "simple", args)
}

// Rows is like [Select], but goes by json tags, so that a row may leave columns out, and any
// number fits any field that can hold it. What is null or not a number leaves its field zero.
func Rows[T any](ctx context.Context, h *History, sql string, args ...any) (rows []T, err error) {
	var text bytes.Buffer
	if err = h.print(ctx, &text, sql, "JSONEachRow", "iso", args); err == nil {
		err = json.Unmarshal(text.Bytes(), &rows, jsontext.AllowInvalidUTF8(true))
	}
	return rows, err
}

func (h *History) print(ctx context.Context, w io.Writer, sql, format, times string, args []any) error {
	settings := clickhouse.Settings{
		"date_time_output_format":                 times,
		"output_format_json_array_of_rows":        1,
		"output_format_json_quote_64bit_integers": 0,
	}
	if err := h.forbidWrites(ctx, settings); err != nil {
		return err
	}
	result, err := h.conn.QueryFormat(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), format, sql, args...)
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return errors.New(exception.Message)
	} else if err != nil {
		return err
	}
	defer result.Close()
	_, err = io.Copy(w, result)
	return err
}
