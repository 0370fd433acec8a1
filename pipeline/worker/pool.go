package worker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"nuruk/infra/bus"
	"nuruk/infra/clock"
	"nuruk/infra/store"
)

// A Pool is this process's workers in the pool of that name.
type Pool struct {
	Name   string
	Bus    *bus.Bus
	Store  *store.Store
	Tracer trace.Tracer
	Log    *slog.Logger
	Policy Policy
	// Registry gets the pool's metrics. It may be nil.
	Registry prometheus.Registerer

	meters    meters
	runs      *lru.Cache[string, *knownRun]
	opening   singleflight.Group
	storeLost atomic.Pointer[time.Time]
}

// A crew is a route's workers in this process.
type crew struct {
	Route
	free  *semaphore.Weighted // first come, first served, so lanes take turns
	start func(handle func(context.Context))
}

// Serve handles events until ctx ends or the bus is lost, and returns once its
// handlers have. What they had not finished goes back to the queue.
func (p *Pool) Serve(ctx context.Context, routes ...Route) error {
	p.meters = newMeters(p.Registry)
	p.runs, _ = lru.New[string, *knownRun](rememberedRuns)

	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var shards, others sync.WaitGroup
	defer others.Wait()
	defer shards.Wait()
	defer stop()

	pullers, pulling := errgroup.WithContext(ctx)
	for _, route := range routes {
		handlers := &others
		if route.takesShards() {
			handlers = &shards
		}
		c := crew{
			route,
			semaphore.NewWeighted(int64(route.workers)),
			func(handle func(context.Context)) { handlers.Go(func() { handle(working) }) },
		}
		for _, lane := range route.typ.Lanes() {
			pullers.Go(func() error { return p.pull(pulling, c, lane.Of(p.Name)) })
		}
	}
	pullers.Go(func() error { return p.Bus.Tend(pulling) })
	if err := pullers.Wait(); ctx.Err() == nil {
		return err
	}
	defer time.AfterFunc(p.Policy.Drain, stop).Stop()
	shards.Wait()
	return nil
}

// pull takes an event from a lane whenever a worker is free.
func (p *Pool) pull(ctx context.Context, c crew, lane string) error {
	queue, err := p.Bus.Queue(ctx, lane, c.name, c.typ, p.Policy.Lease)
	if err != nil {
		return err
	}
	for failures := 0; c.free.Acquire(ctx, 1) == nil; {
		c.free.Release(1) // an empty lane must not keep a worker from the others
		messages, err := queue.Take(ctx, 1, 5*time.Second)
		if err != nil && ctx.Err() == nil {
			failures++
			if failures == 2 {
				p.Log.Warn("cannot pull events", "service", c.name, "error", err)
			}
			clock.Sleep(ctx, p.Policy.pause(min(failures, 3)))
			// Another process may have removed the queue, if it took this one for dead while it was cut off.
			if again, err := p.Bus.Queue(ctx, lane, c.name, c.typ, p.Policy.Lease); err == nil {
				queue = again
			}
			continue
		}
		failures = 0
		for _, msg := range messages {
			p.meters.waiting.WithLabelValues(c.name, string(c.typ), lane).Set(float64(msg.Waiting()))
			p.assign(ctx, c, msg)
		}
	}
	return nil
}

// assign waits for a free worker.
// A shard's last attempt runs alone, so that it has all the memory,
// and so that a crash which it causes does not cost other shards an attempt.
func (p *Pool) assign(ctx context.Context, c crew, msg bus.Message) {
	// A handler may take a while to stop, and it keeps its lease on the message until it has.
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	go bus.Hold(holding, p.Policy.Lease/4, msg)
	workers := int64(1)
	if c.takesShards() && msg.Deliveries() == p.Policy.Attempts {
		workers = int64(c.workers)
	}
	if c.free.Acquire(ctx, workers) != nil {
		defer release()
		p.requeue(ctx, msg)
		return
	}
	yield := sync.OnceFunc(func() { c.free.Release(workers) })
	c.start(func(ctx context.Context) {
		defer release()
		defer yield()
		p.deliver(ctx, c.Route, msg, yield)
	})
}
