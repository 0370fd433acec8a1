package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"nuruk/infra/bus"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// A Route joins one type of event to a service's handler.
type Route struct {
	service string
	// name is what its queue, spans and metrics are called.
	name    string
	typ     event.Type
	workers int
	handle  func(context.Context, *Job, bus.Message) error

	afterTheEnd, harmless bool
}

// Service returns the name of the route's service.
func (r Route) Service() string { return r.service }

func (r Route) takesShards() bool { return len(r.typ.Lanes()) > 1 }

// Named gives the route's work a name of its own, for a service that does several kinds.
func (r Route) Named(name string) Route {
	r.name = name
	return r
}

// AfterTheEnd makes the handler run even if the run has ended.
// It is for handlers that end runs, which may have been killed between storing the outcome and publishing it.
func (r Route) AfterTheEnd() Route {
	r.afterTheEnd = true
	return r
}

// Harmless marks a handler that only waits.
// Crashes do not count against its retries, since it is running during most crashes and causes none.
func (r Route) Harmless() Route {
	r.harmless = true
	return r
}

// On returns a route on which up to workers events are handled at once, not
// counting those whose handlers have called [Job.Yield].
func On[E event.Event](service string, workers int, handle Handler[E]) Route {
	var e E
	return route(service, e.Type(), workers, handle)
}

// OnShard is [On] for the shards whose next stage is of this kind. Their work is reported under the stage's name.
func OnShard(service string, kind run.StageName, workers int, handle Handler[event.Shard]) Route {
	return route(service, event.ShardFor(kind), workers, func(ctx context.Context, job *Job, e event.Shard) error {
		if len(e.Route) == 0 {
			return Permanent(errors.New("the shard has no route"))
		}
		job.work.Service = string(e.Route[0])
		return handle(ctx, job, e)
	}).Named(string(kind))
}

func route[E event.Event](service string, t event.Type, workers int, handle Handler[E]) Route {
	return Route{
		service: service,
		name:    service,
		typ:     t,
		workers: workers,
		handle: func(ctx context.Context, job *Job, msg bus.Message) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
				}
			}()
			var e E
			if err := msg.Decode(&e); err != nil {
				return Permanent(err)
			}
			return handle(ctx, job, e)
		},
	}
}
