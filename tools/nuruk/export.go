package main

import (
	"context"
	"fmt"
	"io"

	"nuruk/internal/infra/export"
)

type exportCmd struct {
	ID   string `arg:"" optional:"" name:"run" help:"A run's id. The default is the latest."`
	Out  string `default:"out" placeholder:"DIR" help:"Where to write the dataset, the model and summary.json (default: ${default})."`
	JSON bool   `help:"Print the summary as JSON."`
}

func (c *exportCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.close()
	if err := claimOut(c.Out); err != nil {
		return err
	}
	summary := results.Summary()
	if err := export.Run(ctx, a.store, c.Out, results, nil); err != nil {
		return err
	}
	if err := export.Summary(c.Out, summary); err != nil {
		return err
	}
	err = show(con, c.JSON, summary, nil, func(w io.Writer) { printSummary(w, r.Spec, summary) })
	if results.Blend == nil {
		return fmt.Errorf("run %s has no dataset (its state is %s), so only its summary and drops are in %s", r.ID, summary.State, c.Out)
	}
	return err
}

func claimOut(dir string) error {
	if err := export.Claim(dir); err != nil {
		return usageError{fmt.Errorf("--out: %w", err)}
	}
	return nil
}
