// Package report answers common questions from the history's views.
package report

import (
	"context"
	"embed"
	"fmt"
	"io"
	"strings"

	"nuruk/internal/infra/history"
)

//go:embed sql/*.sql
var queries embed.FS

// Print writes a report in one of ClickHouse's formats. Those that span runs take "" for all.
func Print(ctx context.Context, h *history.History, w io.Writer, name, run, format string) error {
	sql, err := queries.ReadFile("sql/" + name + ".sql")
	if err != nil {
		return fmt.Errorf("there is no report %q", name)
	}
	return h.Print(ctx, w, strings.ReplaceAll(string(sql), "{run}", history.Literal(run)), format)
}
