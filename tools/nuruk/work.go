package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"nuruk/infra/bus"
	"nuruk/infra/telemetry"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/worker"
	"nuruk/schemas/run"
	"nuruk/services/plan"
)

// openPool makes this process one of a pool's workers, from now until it exits.
func (a *app) openPool(ctx context.Context, con *console, name string, services []string) (pool *worker.Pool, closePool func(), err error) {
	if err := a.attend(ctx, name, services); err != nil {
		return nil, nil, err
	}
	tracer, stopTracing, err := telemetry.Start(ctx)
	return &worker.Pool{Name: name, Bus: a.bus, Store: a.store, Tracer: tracer, Log: con.log, Policy: worker.DefaultPolicy()}, stopTracing, err
}

// work submits a spec to a pool of its own, whose workers are in this process,
// and returns when the run has ended and they have stopped. No other command's
// work is taken up, so none is cut short when this one exits.
//
// A success is not yet recorded. The caller delivers the results, and then calls [app.end].
func (a *app) work(ctx context.Context, con *console, spec *run.Spec, submitted func(*runstore.Run)) (*runstore.Run, run.Outcome, error) {
	pool, closePool, err := a.openPool(ctx, con, rand.Text()[:12], spec.Services())
	if err != nil {
		return nil, run.Outcome{}, err
	}
	defer closePool()
	started, err := a.plan.Submit(ctx, spec, pool.Name)
	if err != nil {
		return nil, run.Outcome{}, err
	}
	submitted(started)
	outcome, err := a.serveRun(ctx, con, pool, started)

	if err != nil {
		outcome = a.end(ctx, started, err)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = a.bus.Retire(last, pool.Name) // otherwise its queues expire
	return started, outcome, nil
}

// end records how a run of this process ended, which is in success if there is no cause, and returns the outcome that counts.
func (a *app) end(ctx context.Context, r *runstore.Run, cause error) run.Outcome {
	state, reason, patience := run.Succeeded, "", time.Minute
	if cause != nil {
		state, reason, patience = run.Failed, cause.Error(), 5*time.Second // the servers may be what failed
		if ctx.Err() != nil {
			state, reason = run.Interrupted, ""
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	outcome, err := a.plan.End(last, r, state, reason)
	if err != nil && cause == nil {
		return a.end(ctx, r, fmt.Errorf("record the run's end: %w", err))
	}
	return outcome
}

// serveRun runs the workers, and shows their progress, until the run ends or has all its results.
func (a *app) serveRun(ctx context.Context, con *console, pool *worker.Pool, r *runstore.Run) (run.Outcome, error) {
	con.display.Start(r.Spec)
	defer con.display.Stop()
	ending := plan.NewEnding(r)
	stopWatching, err := a.bus.Watch(ctx, pool.Name, time.Time{}, func(msg bus.Message) {
		e := msg.Event()
		con.display.See(e)
		ending.See(e)
	})
	if err != nil {
		return run.Outcome{}, err
	}
	defer stopWatching()

	working, stop := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop(nil)
	workers.Go(func() { stop(pool.Serve(working, a.routesOf(r.Services())...)) })
	workers.Go(func() { stop(a.servers.Watch(working)) })

	outcome, err := ending.Wait(working)
	if ctx.Err() != nil {
		con.log.Info("stopping, and saving what is done; Ctrl-C again stops at once")
	}
	return outcome, err
}

// record runs the recorder until finish, which first lets it catch up. It
// outlasts a Ctrl-C, so that the history says how the run ended.
func (a *app) record(ctx context.Context, con *console) (finish func()) {
	if err := installHistory(ctx, con.log); err != nil && ctx.Err() == nil {
		con.log.Warn("going on without the history", "error", err)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var recording sync.WaitGroup
	recording.Go(func() { a.recorder.Serve(ctx) })
	return func() {
		limited, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if err := a.recorder.CatchUp(limited); err != nil {
			con.log.Warn("the history is behind, and catches up during the next run", "error", err)
		}
		stop()
		recording.Wait()
	}
}
