package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"nuruk/infra/bus"
	"nuruk/infra/clock"
	"nuruk/infra/ledger"
	"nuruk/infra/store"
)

// A Pool is this process's share of the workers of that name.
type Pool struct {
	Name   string
	Bus    *bus.Bus
	Store  *store.Store
	Tracer trace.Tracer
	Log    *slog.Logger
	Policy Policy

	runs sync.Map // by id; specs never change
	busy atomic.Int64
}

// Serve handles events until ctx ends, and returns once its handlers have.
// What they had not finished goes back to the queue.
func (p *Pool) Serve(ctx context.Context, routes ...Route) error {
	ctx, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	for _, route := range routes {
		queue, err := p.Bus.Queue(ctx, p.Name, route.service, route.typ, p.Policy.Lease)
		if err != nil {
			return err
		}
		for range route.workers {
			workers.Go(func() { p.pull(ctx, queue, route, &workers) })
		}
	}
	select {
	case <-ctx.Done():
		return nil
	case <-p.Bus.Closed():
		return errors.New("the connection to NATS is lost; run the recipe again when it is back")
	}
}

// Idle waits until no handler is running, or ctx ends.
func (p *Pool) Idle(ctx context.Context) {
	for p.busy.Load() > 0 && ctx.Err() == nil {
		clock.Sleep(ctx, 5*time.Millisecond)
	}
}

func (p *Pool) pull(ctx context.Context, queue *bus.Queue, route Route, workers *sync.WaitGroup) {
	for failures := 0; ctx.Err() == nil; {
		messages, err := queue.Take(ctx, 1, 5*time.Second)
		if err != nil && ctx.Err() == nil {
			failures++
			p.Log.Warn("cannot pull events", "service", route.service, "error", err)
			clock.Sleep(ctx, p.Policy.pause(failures))
			continue
		}
		failures = 0
		for _, msg := range messages {
			p.busy.Add(1)
			free := make(chan struct{})
			yield := sync.OnceFunc(func() { close(free) })
			workers.Go(func() {
				defer yield()
				defer p.busy.Add(-1)
				p.deliver(ctx, route, msg, yield)
			})
			<-free
		}
	}
}

func (p *Pool) run(ctx context.Context, id string) (*ledger.Run, error) {
	if r, ok := p.runs.Load(id); ok {
		return r.(*ledger.Run), nil
	}
	r, err := ledger.Open(ctx, p.Store, id)
	if err == nil {
		p.runs.Store(id, r)
	}
	return r, err
}
