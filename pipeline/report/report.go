// Package report answers common questions from the history's views.
package report

import (
	"context"
	"embed"
	"fmt"
	"io"

	"nuruk/infra/history"
)

//go:embed sql/*.sql
var queries embed.FS

func query(name string) (string, error) {
	sql, err := queries.ReadFile("sql/" + name + ".sql")
	if err != nil {
		return "", fmt.Errorf("there is no report %q", name)
	}
	return string(sql), nil
}

// Print writes a report in one of ClickHouse's formats. Those that span runs take "" for all.
func Print(ctx context.Context, h *history.History, w io.Writer, name, run, format string) error {
	sql, err := query(name)
	if err != nil {
		return err
	}
	return h.Print(ctx, w, sql, format, history.Values{"run": run}.Args()...)
}

// Rows returns a report's, as [history.Rows] does.
func Rows[T any](ctx context.Context, h *history.History, name, run string) ([]T, error) {
	sql, err := query(name)
	if err != nil {
		return nil, err
	}
	return history.Rows[T](ctx, h, sql, history.Values{"run": run}.Args()...)
}

// TrainingOf returns the identity of a run's training, or "" if the history has none.
func TrainingOf(ctx context.Context, h *history.History, run string) (string, error) {
	rows, err := Rows[struct {
		Training string `json:"training"`
	}](ctx, h, "training", run)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0].Training, err
}
