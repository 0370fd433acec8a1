package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"nuruk/schemas/event"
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
	outcome, ids, err := a.Cancel(ctx, r)
	if err != nil {
		return err
	}
	news := "Run " + r.ID + " is cancelled"
	if len(ids) > 0 {
		news = fmt.Sprintf("Run %s has ended, and Slurm job %s is cancelled", r.ID, strings.Join(ids, ", "))
	}
	return con.result(c.JSON, event.RunFinished{Place: event.Place{Run: r.ID}, Outcome: outcome},
		news+". What it built is kept for later runs.")
}

func (a *app) onlyActiveRun(ctx context.Context) (string, error) {
	ids, err := a.Active(ctx)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", errors.New("no run is active")
	case len(ids) > 1:
		return "", usageError{fmt.Errorf("several runs are active; name one of %s", some(ids, 20))}
	}
	return ids[0], nil
}
