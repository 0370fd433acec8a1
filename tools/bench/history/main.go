// History times the reports on ten million made-up events and as many metrics and scores,
// and the monitor on scripted exporters, both with the embedded servers.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/python"
	"nuruk/pipeline/report"
)

//go:embed fill.sql
var fill string

//go:embed unaided.sql
var unaided string

func main() {
	ctx := context.Background()
	var err error
	if len(os.Args) > 1 && os.Args[1] == embedded.Subcommand {
		err = embedded.Supervise(ctx, os.Args[2:])
	} else {
		err = run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	home, err := os.MkdirTemp("", "nuruk-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	_, err = python.History().Install(ctx, func(line string) { slog.Info(line) })
	servers, joinErr := embedded.Join(ctx, home, embedded.URLs{})
	if err = errors.Join(err, joinErr); err != nil {
		return err
	}
	defer servers.Leave()
	h, err := history.Open(servers.ClickHouse)
	if err != nil {
		return err
	}
	defer h.Close()
	if err := h.Migrate(ctx); err != nil {
		return err
	}
	if err := timeMonitor(ctx, h); err != nil {
		return err
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(fill, ";\n"), ";\n") {
		if err := h.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return timeReports(ctx, h)
}

func timeReports(ctx context.Context, h *history.History) error {
	const counts = "SELECT (SELECT count() FROM event_log) AS events, (SELECT count() FROM metric_log) AS metrics"
	if err := h.Print(ctx, os.Stdout, counts, "TSKV"); err != nil {
		return err
	}
	fmt.Print("\n| Report | Median of five, seconds | Slowest |\n| --- | --- | --- |\n")
	row := func(name string, ask func() error) error {
		var seconds []float64
		for range 5 {
			start := time.Now()
			if err := ask(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			seconds = append(seconds, time.Since(start).Seconds())
		}
		slices.Sort(seconds)
		fmt.Printf("| %s | %.2f | %.2f |\n", name, seconds[2], seconds[4])
		return nil
	}
	var errs []error
	for run, names := range map[string]string{"": "runs failures decisions exclusions retries training-time", "big-20": "stages funnel eval checkpoint-io"} {
		for name := range strings.FieldsSeq(names) {
			errs = append(errs, row(name, func() error { return report.Print(ctx, h, io.Discard, name, run, "CSVWithNames") }))
		}
	}
	return errors.Join(append(errs,
		row("scores", func() error { return report.Print(ctx, h, io.Discard, "score-counts", "big-20", "CSV") }),
		row("slow-steps", func() error { _, err := report.SlowSteps(ctx, h, "big-20"); return err }),
		row("peer: stages from the events' JSON", func() error { return h.Print(ctx, io.Discard, unaided, "CSV") }))...)
}
