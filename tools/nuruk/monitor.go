package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nuruk/infra/human"
	"nuruk/pipeline/export"
	"nuruk/services/monitor"
)

type monitorCmd struct {
	scraping

	Watch    watchCmd    `cmd:"" default:"withargs" help:"Scrape exporters until stopped."`
	Backfill backfillCmd `cmd:"" help:"Copy past metrics from Prometheus, and show the warnings that they would have given."`
}

type scraping struct {
	Interval  time.Duration `default:"30s" help:"The time between the monitor's scrapes."`
	Retention time.Duration `default:"720h" help:"How long to keep the metrics that the monitor writes."`
}

func (c scraping) service(a *app, con *console) *monitor.Service {
	return &monitor.Service{
		Store:     a.Store,
		Bus:       a.Bus,
		History:   a.History,
		Log:       con.log,
		Interval:  c.Interval,
		Retention: c.Retention,
	}
}

func targetsOf(exporters []string) (targets []monitor.Target, err error) {
	for i, pattern := range exporters {
		more, err := monitor.Targets(pattern)
		if err != nil {
			return nil, usageError{fmt.Errorf("exporter %d: %w", i+1, err)}
		}
		targets = append(targets, more...)
	}
	return targets, nil
}

func (c scraping) Validate() error {
	if c.Interval < time.Second || c.Retention <= 0 || c.Retention > 20*365*24*time.Hour {
		return errors.New("--interval must be at least 1s, and --retention above zero and at most twenty years")
	}
	return nil
}

// open runs the recorder too, for the warnings.
func (c *monitorCmd) open(ctx context.Context, con *console) (s *monitor.Service, done func(), err error) {
	a, err := connect(ctx, con.log)
	if err != nil {
		return nil, nil, err
	}
	finish := a.Record(ctx)
	return c.service(a, con), func() {
		finish()
		a.Close()
	}, nil
}

type watchCmd struct {
	Exporters []string `arg:"" name:"exporter" help:"A URL or range such as 'http://gpu[01-63]:9400/metrics', or NODE=URL if Slurm has another name for the host."`
}

func (c *watchCmd) Run(ctx context.Context, con *console, parent *monitorCmd) error {
	targets, err := targetsOf(c.Exporters)
	if err != nil {
		return err
	}
	s, done, err := parent.open(ctx, con)
	if err != nil {
		return err
	}
	defer done()
	con.log.Info(fmt.Sprintf("scraping %s every %s; Ctrl-C stops it", plural(len(targets), "exporter"), s.Interval))
	s.Serve(ctx, targets)
	return nil
}

type backfillCmd struct {
	Prometheus string    `arg:"" help:"Its URL, such as http://prometheus:9090."`
	From       time.Time `required:"" placeholder:"TIME" help:"The start, such as 2026-11-01T00:00:00+09:00."`
	To         time.Time `placeholder:"TIME" help:"The end. The default is now."`
	NodeLabel  string    `default:"instance" help:"The label that names a series' node."`
	JSON       bool      `help:"Print the warnings as JSON."`
}

func (c *backfillCmd) Run(ctx context.Context, con *console, parent *monitorCmd) error {
	if c.To.IsZero() {
		c.To = time.Now()
	}
	if !c.From.Before(c.To) {
		return usageError{errors.New("--from must be before --to")}
	}
	s, done, err := parent.open(ctx, con)
	if err != nil {
		return err
	}
	defer done()
	copied, warnings, err := s.Backfill(ctx, monitor.Backfill{URL: c.Prometheus, From: c.From, To: c.To, NodeLabel: c.NodeLabel})
	if err != nil {
		return err
	} else if copied == 0 {
		return fmt.Errorf("in that time Prometheus has nothing from node_exporter or dcgm-exporter with the label %s", c.NodeLabel)
	}
	con.log.Info(fmt.Sprintf("copied %s samples, which give %s", human.Number(copied), plural(len(warnings), "warning")))
	if c.JSON {
		return export.JSON(con.out, warnings)
	}
	for _, w := range warnings {
		fmt.Fprintln(con.out, w.Time.Format(time.RFC3339), human.Printable(w.Node), strings.Join(w.Signals, ", "))
	}
	return nil
}
