package dashboard

import (
	"context"
	"embed"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/history"
	"nuruk/pipeline/report"
)

//go:embed sql/*.sql
var queries embed.FS

// A reading is the queries of one page, which run side by side.
type reading struct {
	*errgroup.Group
	history *history.History
	values  history.Values
}

func (s *Service) read(values history.Values) *reading {
	r := &reading{new(errgroup.Group), s.History, values}
	r.SetLimit(4)
	return r
}

// query fills in rows from one of the dashboard's own queries.
func query[Row any](ctx context.Context, r *reading, name string, rows *[]Row) {
	r.Go(func() error {
		sql, err := queries.ReadFile("sql/" + name + ".sql")
		if err == nil {
			*rows, err = history.Rows[Row](ctx, r.history, string(sql), r.values.Args()...)
		}
		return err
	})
}

// reported fills in rows from one of nuruk report's.
func reported[Row any](ctx context.Context, r *reading, name, run string, rows *[]Row) {
	r.Go(func() (err error) {
		*rows, err = report.Rows[Row](ctx, r.history, name, run)
		return err
	})
}
