package main

import (
	"context"

	"nuruk/schemas/event"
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
	defer a.Record(ctx)()
	spec, err := a.Retry(ctx, r, results)
	switch {
	case err != nil:
		return err
	case spec == nil:
		return con.result(c.JSON, event.Place{Run: r.ID}, "Run "+r.ID+" is going on; whatever waits out a back-off goes now.")
	case a.Bus.Attended(event.SharedPool):
		started, err := a.Submit(ctx, spec, event.SharedPool)
		if err != nil {
			return err
		}
		return con.result(c.JSON, event.Place{Run: started.ID}, started.ID)
	default:
		out, err := openOut(c.Out, spec, "")
		if err != nil {
			return err
		}
		defer out.Close()
		return (&runCmd{Recipe: "the recipe", Out: c.Out, JSON: c.JSON, watched: c.watched}).toTheEnd(ctx, a, con, spec, out)
	}
}
