package main

import (
	"context"
	"fmt"
	"time"

	"nuruk/pipeline/trainings"
	"nuruk/schemas/event"
	"nuruk/schemas/failure"
	"nuruk/schemas/run"
)

type retryCmd struct {
	ID   string `arg:"" optional:"" name:"run" help:"A run's id. The default is the latest."`
	Out  string `default:"out" placeholder:"DIR" help:"Where to write the results, if the run is done here (default: ${default})."`
	JSON bool   `help:"Print the run's id, or its summary, as JSON."`
	watched
}

// Run ends the back-offs of a live run.
// A run that has ended is started again with the same spec: by nuruk up if that is running, and otherwise here.
func (c *retryCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.Close()
	if err := results.Damage(); err != nil {
		return fmt.Errorf("run %s is damaged: %w", r.ID, err)
	}
	live := results.Outcome == nil
	if !live && results.Outcome.State == run.Succeeded {
		return fmt.Errorf("run %s succeeded, so there is nothing to retry", r.ID)
	}
	defer a.Record(ctx)()
	d := run.Decision{Made: time.Now().UTC(), Action: failure.Retry, Manual: true, Reason: "nuruk retry"}
	if err := a.Bus.Publish(ctx, ordersPool, event.RecoveryDecided{Place: event.Place{Run: r.ID}, Decision: d}); err != nil {
		return err
	}
	spec := *r.Spec
	if err := trainings.Keep(ctx, a.Store, &spec); err != nil {
		return err
	}
	switch {
	case live:
		if err := r.Hurried().Put(ctx, d.Made); err != nil {
			return err
		}
		return con.result(c.JSON, event.Place{Run: r.ID}, "Run "+r.ID+" is going on; whatever waits out a back-off goes now.")
	case a.Bus.Attended(event.SharedPool):
		started, err := a.Submit(ctx, &spec, event.SharedPool)
		if err != nil {
			return err
		}
		return con.result(c.JSON, event.Place{Run: started.ID}, started.ID)
	default:
		out, err := openOut(c.Out, &spec)
		if err != nil {
			return err
		}
		defer out.Close()
		return (&runCmd{Recipe: "the recipe", Out: c.Out, JSON: c.JSON, watched: c.watched}).toTheEnd(ctx, a, con, &spec, out)
	}
}
