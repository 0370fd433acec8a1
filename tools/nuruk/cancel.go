package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"nuruk/pipeline/jobs"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

type cancelCmd struct {
	ID   string `arg:"" optional:"" name:"run" help:"A run's id. It may be left out when one run is active."`
	JSON bool   `help:"Print the run's end as JSON."`
}

func (c *cancelCmd) Run(ctx context.Context, con *console) error {
	a, err := connectToRuns(ctx, con.log)
	if err != nil {
		return err
	}
	defer a.Close()
	if c.ID == "" {
		if c.ID, err = a.onlyActiveRun(ctx); err != nil {
			return err
		}
	}
	r, err := a.findRun(ctx, c.ID)
	if err != nil {
		return err
	}
	outcome, err := a.End(ctx, r, run.Cancelled, "")
	if err != nil {
		return err
	}
	// The jobs of a run that was interrupted go on, so they are looked for whatever its state.
	ids, err := jobs.Cancel(ctx, r)
	news := "Run " + r.ID + " is cancelled"
	switch {
	case err != nil:
		return fmt.Errorf("run %s has ended, but its Slurm jobs may go on unless a worker cancels them: %w", r.ID, err)
	case len(ids) > 0:
		news = fmt.Sprintf("Run %s has ended, and Slurm job %s is cancelled", r.ID, strings.Join(ids, ", "))
	case outcome.State != run.Cancelled:
		return fmt.Errorf("run %s has already ended: %s", r.ID, outcome.State)
	}
	return con.result(c.JSON, event.RunFinished{Place: event.Place{Run: r.ID}, Outcome: outcome}, news+". What it built is kept for later runs.")
}

func (a *app) onlyActiveRun(ctx context.Context) (string, error) {
	unfinished, err := runstore.Unfinished(ctx, a.Store)
	var ids []string
	for _, r := range unfinished {
		if !a.Abandoned(r) {
			ids = append(ids, r.ID)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		if latest, err := runstore.Latest(ctx, a.Store); err == nil {
			if live, _ := jobs.Live(ctx, latest); len(live) > 0 {
				return latest.ID, nil
			}
		}
		return "", errors.New("no run is active")
	case len(ids) > 1:
		return "", usageError{fmt.Errorf("several runs are active; name one of %s", some(ids, 20))}
	}
	return ids[0], nil
}
