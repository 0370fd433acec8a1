// Package worker is the runtime that every service runs on. A service is a set
// of handlers, each from a typed event to an error. The runtime alone pulls,
// sends heartbeats, acknowledges, traces, and reports metrics and failures.
package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"nuruk/infra/bus"
	"nuruk/infra/ledger"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// A Handler does what an event asks. It must be safe to run twice, and at once:
// write the artifact, then its manifest, then publish.
//
// Nil acknowledges the event. An error has it tried again after a back-off,
// unless it is marked [Permanent] or is [ErrContinue]. The context ends when the worker
// stops or the run ends.
type Handler[E event.Event] func(ctx context.Context, job *Job, e E) error

// A Job is one attempt at an event.
type Job struct {
	Run    *ledger.Run
	Corpus *run.Corpus // the event's, or nil if it names none
	// Published is when the stream took the event.
	Published time.Time
	// Metrics goes to the history, with the time taken, if the handler sets it.
	Metrics event.Metrics

	work  event.Work
	bus   *bus.Bus
	yield func()
}

// Yield lets the route take another event while this handler goes on. It is for
// a handler that has started all its work, and only waits for the last of it.
func (j *Job) Yield() { j.yield() }

// Publish sends an event to the run's workers, within the job's trace.
func (j *Job) Publish(ctx context.Context, e event.Event) error {
	return j.bus.Publish(ctx, j.Run.Pool, e)
}

// Notes returns a function that tells whoever watches the run what is going on.
func (j *Job) Notes(ctx context.Context) func(string) {
	return func(note string) {
		_ = j.Publish(ctx, event.WorkNoted{Work: j.work, Note: note}) // no reason to fail the work
	}
}

// A Route joins one type of event to a service's handler.
type Route struct {
	service string
	typ     event.Type
	workers int
	handle  func(context.Context, *Job, bus.Message) error
}

// On returns a route on which up to workers events are handled at once, not
// counting those whose handlers have called [Job.Yield].
func On[E event.Event](service string, workers int, handle Handler[E]) Route {
	var e E
	return route(service, e.Type(), workers, handle)
}

// OnShard is [On] for the shards whose next stage is this one.
func OnShard(stage run.Stage, workers int, handle Handler[event.Shard]) Route {
	return route(string(stage), event.ShardFor(stage), workers, handle)
}

func route[E event.Event](service string, t event.Type, workers int, handle Handler[E]) Route {
	return Route{service, t, workers, func(ctx context.Context, job *Job, msg bus.Message) (err error) {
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
	}}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that trying again cannot mend.
func Permanent(err error) error { return permanentError{err} }

// ErrContinue puts the event back as a new one, with all its attempts. A handler
// that follows something for weeks returns it from time to time, so that crashes
// far apart do not add up, and the event does not outlive the stream's retention.
var ErrContinue = errors.New("to be continued")
