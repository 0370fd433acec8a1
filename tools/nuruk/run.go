package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nuruk/internal/infra/export"
	"nuruk/internal/infra/jobs"
	"nuruk/internal/infra/ledger"
	"nuruk/internal/infra/store"
	"nuruk/internal/infra/verify"
	"nuruk/internal/schemas/run"
)

type runCmd struct {
	Recipe string `arg:"" help:"The recipe's YAML file."`
	Out    string `default:"out" placeholder:"DIR" help:"Where to write the dataset, the model and summary.json (default: ${default})."`
	JSON   bool   `help:"Print the summary as JSON."`
	watched
}

func (c *runCmd) Run(ctx context.Context, con *console) error {
	a, r, spec, err := connectForRecipe(ctx, con.log, c.Recipe)
	if err != nil {
		return err
	}
	defer a.close()
	if err := claimOut(c.Out); err != nil {
		return err
	}
	if err := a.plan.Register(ctx, r); err != nil {
		return err
	}
	defer a.record(ctx, con)()
	return c.toTheEnd(ctx, a, con, spec)
}

func (c *runCmd) toTheEnd(ctx context.Context, a *app, con *console, spec *run.Spec) error {
	url, stop, err := c.serve(ctx, a)
	if err != nil {
		return err
	}
	defer stop()
	if url != "" {
		con.log.Info("the dashboard is at " + url)
	}
	summary, damaged, err := c.once(ctx, a, con, spec)
	if damaged != nil {
		con.log.Warn("an artifact is damaged; checking them all, and rebuilding")
		if _, err = verify.Run(ctx, a.store, damaged); err == nil {
			summary, _, err = c.once(ctx, a, con, new(*spec))
		}
	}
	if err != nil {
		return err
	}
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
		return errors.New(strings.TrimSuffix(fmt.Sprintf("run %s %s: %s", summary.Run, summary.State, summary.Error), ": "))
	}
	return err
}

func warnOfLiveJobs(ctx context.Context, con *console, r *ledger.Run) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	outcome, _ := r.Outcome().Get(ctx)
	if ids, _ := jobs.Live(ctx, r); len(ids) > 0 && (outcome == nil || outcome.State != run.Cancelled) {
		con.log.Warn(fmt.Sprintf("Slurm job %s goes on; the next run adopts it, and nuruk cancel %s ends it", strings.Join(ids, ", "), r.ID))
	}
}

// once does a run, and writes what it produced unless it was interrupted. The summary
// tells of a failure to do so, and damaged is the results if the store's were at fault.
func (c *runCmd) once(ctx context.Context, a *app, con *console, spec *run.Spec) (_ run.Summary, damaged *ledger.Results, err error) {
	var ahead *export.HeadStart
	started, outcome, err := a.work(ctx, con, spec, func(r *ledger.Run) { ahead = export.Begin(ctx, a.store, c.Out, r) })
	if err != nil {
		return run.Summary{}, nil, err
	}
	defer ahead.Discard()
	defer warnOfLiveJobs(ctx, con, started)
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	results, err := started.Results(reading)
	if err != nil {
		results = &ledger.Results{Spec: started.Spec}
	} else if outcome.State != run.Interrupted {
		con.log.Info("writing the results to " + c.Out)
		err = export.Run(ctx, a.store, c.Out, results, ahead)
	}
	if err != nil && outcome.State == run.Succeeded {
		outcome.State, outcome.Error = run.Failed, "export: "+err.Error()
		if errors.Is(err, context.Canceled) {
			outcome.State, outcome.Error = run.Interrupted, ""
		} else if errors.Is(err, store.ErrCorrupt) {
			damaged = results
		}
	}
	results.Outcome = &outcome
	return results.Summary(), damaged, nil
}
