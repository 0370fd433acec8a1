package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"nuruk/infra/bus"
	"nuruk/infra/export"
	"nuruk/infra/ledger"
	"nuruk/infra/telemetry"
	"nuruk/infra/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/plan"
)

type runCmd struct {
	Recipe string `arg:"" help:"The recipe's YAML file."`
	Out    string `default:"out" placeholder:"DIR" help:"Where to write the dataset, the model and summary.json (default: ${default})."`
	JSON   bool   `help:"Print the summary as JSON."`
}

func (c *runCmd) Run(ctx context.Context, con *console) error {
	r, err := recipe.Load(c.Recipe)
	if err != nil {
		return err
	}
	a, err := connect(ctx, con.log)
	if err != nil {
		return err
	}
	defer a.close()
	spec, err := plan.Resolve(ctx, r, a.preparers...)
	if err != nil {
		return err
	}
	if err := export.Claim(c.Out); err != nil {
		return usageError{fmt.Errorf("--out: %w", err)}
	}
	if err := installHistory(ctx, con.log); err != nil && ctx.Err() == nil {
		con.log.Warn("going on without the history", "error", err)
	}
	defer a.record(ctx, con)()

	started, outcome, err := a.work(ctx, con, spec)
	if err != nil {
		return err
	}
	summary := c.export(ctx, a, con, started, outcome)
	if err := export.Summary(c.Out, summary); err != nil {
		return err
	}
	if c.JSON {
		err = export.JSON(con.out, summary)
	} else {
		printSummary(con.out, spec, summary)
		printNext(con.out, c.Recipe, c.Out, summary)
	}
	if summary.State != run.Succeeded {
		return fmt.Errorf("run %s %s: %s", summary.Run, summary.State, summary.Error)
	}
	return err
}

// record runs the recorder until finish, which first lets it catch up. It
// outlasts a Ctrl-C, so that the history says how the run ended.
func (a *app) record(ctx context.Context, con *console) (finish func()) {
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

// work submits a spec to a pool of its own, whose workers are in this process,
// and returns when the run has ended and they have stopped. No other command's
// work is taken up, so none is cut short when this one exits.
func (a *app) work(ctx context.Context, con *console, spec *run.Spec) (*ledger.Run, run.Outcome, error) {
	tracer, stopTracing, err := telemetry.Start(ctx)
	if err != nil {
		return nil, run.Outcome{}, err
	}
	defer stopTracing()
	pool := &worker.Pool{Name: rand.Text()[:12], Bus: a.bus, Store: a.store, Tracer: tracer, Log: con.log, Policy: worker.DefaultPolicy()}
	if err := a.bus.Attend(pool.Name); err != nil {
		return nil, run.Outcome{}, err
	}
	started, err := a.plan.Submit(ctx, spec, pool.Name)
	if err != nil {
		return nil, run.Outcome{}, err
	}
	con.display.Start(spec)
	defer con.display.Stop()
	finished := make(chan event.RunFinished, 1)
	stopWatching, err := a.bus.Watch(ctx, pool.Name, func(msg bus.Message) {
		con.display.See(msg)
		if e := (event.RunFinished{}); msg.Type() == e.Type() && msg.Decode(&e) == nil && len(finished) == 0 {
			finished <- e
		}
	})
	if err != nil {
		return nil, run.Outcome{}, err
	}
	defer stopWatching()

	working, stop := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop(nil)
	workers.Go(func() { stop(pool.Serve(working, a.routes...)) })
	workers.Go(func() { stop(a.servers.Watch(working)) })
	last := func() (context.Context, context.CancelFunc) {
		return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	}

	select {
	case e := <-finished:
		if e.State == run.Succeeded { // the last handlers have yet to report their metrics
			ctx, cancel := last()
			defer cancel()
			pool.Idle(ctx)
		}
		return started, e.Outcome, nil
	case <-working.Done():
	}
	outcome := run.Outcome{State: run.Failed, Error: context.Cause(working).Error(), Ended: time.Now().UTC()}
	if ctx.Err() != nil {
		outcome.State, outcome.Error = run.Interrupted, ""
		con.log.Info("stopping, and saving what is done; Ctrl-C again stops at once")
	}
	workers.Wait()
	ending, cancel := last()
	defer cancel()
	_ = a.plan.End(ending, started, outcome.State, outcome.Error) // the servers may be what failed
	return started, outcome, nil
}

// export writes what the run produced, unless it was interrupted, and returns
// its summary, which tells of a failure to do so.
func (c *runCmd) export(ctx context.Context, a *app, con *console, started *ledger.Run, outcome run.Outcome) run.Summary {
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	results, err := started.Results(reading)
	if err != nil {
		results = &ledger.Results{Spec: started.Spec}
	} else if outcome.State != run.Interrupted {
		con.log.Info("writing the results to " + c.Out)
		err = export.Run(ctx, a.store, c.Out, results)
	}
	if err != nil && outcome.State == run.Succeeded {
		outcome.State, outcome.Error = run.Failed, "export: "+err.Error()
		if errors.Is(err, context.Canceled) {
			outcome.State, outcome.Error = run.Interrupted, ""
		}
	}
	results.Outcome = &outcome
	return results.Summary()
}
