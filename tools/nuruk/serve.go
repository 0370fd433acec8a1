package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"nuruk/infra/clock"
	"nuruk/infra/source"
	"nuruk/infra/telemetry"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/services/monitor"
	"nuruk/services/plan"
)

type serveCmd struct {
	Services []string `arg:"" name:"service" enum:"${services}" help:"One or more of ${enum}."`

	Listen string        `placeholder:"HOST:PORT" env:"NURUK_LISTEN" help:"Where to answer /healthz, /readyz and /metrics. By default nothing listens."`
	Drain  time.Duration `default:"20s" help:"How long the shards in hand may take to finish after SIGTERM, before they are handed back."`
	Lease  time.Duration `default:"30s" env:"NURUK_LEASE" help:"How long after its last heartbeat a worker is taken for dead. Give all copies of a service the same."`
	Log    slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. debug logs every event (default: ${default})."`

	Allow     []string `placeholder:"ROOT" sep:"none" help:"For plan: a folder or URL prefix that published corpora may come from. Repeat it for more."`
	Exporters []string `name:"exporter" placeholder:"URL" sep:"none" help:"For monitor: an exporter, as nuruk monitor takes it. Repeat it for more."`
	scraping
}

func (c *serveCmd) Validate() error {
	if c.Lease < time.Second || c.Drain < 0 {
		return errors.New("--lease must be at least 1s, and --drain must not be negative")
	} else if slices.Contains(c.Services, "monitor") != (len(c.Exporters) > 0) {
		return errors.New("the monitor service and --exporter go together")
	}
	return c.scraping.Validate()
}

func (c *serveCmd) Run(ctx context.Context, con *console) error {
	con.log = slog.New(slog.NewJSONHandler(con.stderr, &slog.HandlerOptions{Level: c.Log})).
		With("services", strings.Join(c.Services, ","))
	slog.SetDefault(con.log)
	s := serving{services: c.Services, policy: worker.DefaultPolicy(), registry: telemetry.NewRegistry(), scraping: c.scraping}
	s.policy.Drain, s.policy.Lease = c.Drain, c.Lease
	var err error
	if s.roots, err = allowed(c.Allow); err != nil {
		return err
	} else if s.targets, err = targetsOf(c.Exporters); err != nil {
		return err
	}
	a, err := connect(ctx, con.log)
	if err != nil {
		return err
	}
	defer a.Close()
	if s.has("recorder") {
		defer a.Record(ctx)()
	}
	address, stop, err := telemetry.Listen(ctx, c.Listen, s.registry, a.checks(s))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer stop()
	defer context.AfterFunc(ctx, func() { con.log.Info("draining") })()
	if err := a.serve(ctx, con, s, func() error { con.log.Info("serving", "listen", address); return nil }); err != nil {
		return err
	}
	con.log.Info("stopped")
	return nil
}

// checks returns a check of each server that the services cannot work without.
func (a *app) checks(s serving) map[string]telemetry.Check {
	checks := map[string]telemetry.Check{"NATS": a.Bus.Ping, "S3": a.Store.Ping}
	if s.has("recorder") || s.has("monitor") {
		checks["ClickHouse"] = a.History.Migrate
	}
	return checks
}

func allowed(given []string) (source.Roots, error) {
	roots, err := source.NewRoots(given)
	if err != nil {
		return nil, usageError{fmt.Errorf("--allow: %w", err)}
	}
	return roots, nil
}

// serving is a process's part in the shared pool.
type serving struct {
	services []string
	policy   worker.Policy
	registry *prometheus.Registry
	roots    source.Roots
	targets  []monitor.Target
	scraping scraping
}

func (s serving) has(service string) bool { return slices.Contains(s.services, service) }

// serve runs services until ctx ends, and calls started once submitters can see them.
func (a *app) serve(ctx context.Context, con *console, s serving, started func() error) error {
	pool, closePool, err := a.OpenPool(ctx, event.SharedPool, s.services)
	if err != nil {
		return err
	}
	defer closePool()
	pool.Policy, pool.Registry = s.policy, s.registry
	if s.has("plan") {
		resumed, err := a.Resume(ctx)
		if err = errors.Join(err, a.Bus.Relay()); err != nil {
			return err
		} else if len(resumed) > 0 {
			con.log.Warn("NATS lacks the events of these runs, so they start again from the store: " + some(resumed, 20))
		}
	}
	if err := started(); err != nil {
		return err
	}
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error {
		return pool.Serve(working, a.RoutesOf(s.services)...)
	})
	group.Go(func() error { return a.Servers.Watch(working) })
	group.Go(func() error {
		for clock.Sleep(working, time.Minute) {
			a.Fleet.Release(working)
		}
		return nil
	})
	if s.has("plan") {
		group.Go(func() error {
			return (&plan.Intake{Service: &plan.Service{Client: a.Client}, Roots: s.roots}).Serve(working)
		})
	}
	if s.has("monitor") {
		group.Go(func() error {
			s.scraping.service(a, con).Serve(working, s.targets)
			return nil
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
