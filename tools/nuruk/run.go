package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nuruk/infra/store"
	"nuruk/pipeline/export"
	"nuruk/pipeline/jobs"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/verify"
	"nuruk/schemas/run"
)

type runCmd struct {
	Recipe string `arg:"" help:"The recipe's YAML file."`
	Out    string `default:"out" placeholder:"DIR" help:"Where to write the dataset, the model and summary.json (default: ${default})."`
	JSON   bool   `help:"Print the summary as JSON."`
	watched
	rebuilding
}

func (c *runCmd) Run(ctx context.Context, con *console) error {
	a, r, spec, err := connectForRecipe(ctx, con.log, c.Recipe, c.Rebuild)
	if err != nil {
		return err
	}
	defer a.close()
	if spec.Train != nil {
		if err := jobs.CheckSecrets(spec.Train.Placement); err != nil {
			return r.Problemf("train.secrets", "%w", err)
		}
	}
	out, err := openOut(c.Out, spec)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := errors.Join(a.warnOfTraining(ctx, con, spec), runstore.PutRecipe(ctx, a.store, r)); err != nil {
		return err
	}
	defer a.record(ctx, con)()
	return c.toTheEnd(ctx, a, con, spec, out)
}

func (c *runCmd) toTheEnd(ctx context.Context, a *app, con *console, spec *run.Spec, out *export.Out) error {
	url, stop, err := c.serve(ctx, a)
	if err != nil {
		return err
	}
	defer stop()
	if url != "" {
		con.log.Info("the dashboard is at " + url)
	}
	summary, damaged, err := a.runInto(ctx, con, spec, out)
	if damaged != nil {
		con.log.Warn("an artifact is damaged; checking them all, and rebuilding")
		if _, err = verify.Run(ctx, a.store, damaged); err == nil {
			summary, _, err = a.runInto(ctx, con, new(*spec), out)
		}
	}
	if err != nil {
		return err
	}
	warnOfOtherRuns(con, c.Out, summary)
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

func warnOfLiveJobs(ctx context.Context, con *console, r *runstore.Run) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	outcome, _ := r.Outcome().Get(ctx)
	if ids, _ := jobs.Live(ctx, r); len(ids) > 0 && (outcome == nil || outcome.State != run.Cancelled) {
		con.log.Warn(fmt.Sprintf("Slurm job %s goes on; the next run adopts it, and nuruk cancel %s ends it", strings.Join(ids, ", "), r.ID))
	}
}

// runInto does a run, and writes what it produced unless it was interrupted. The run succeeds
// only once that is done. damaged is its results if the export failed for a fault of the store's.
func (a *app) runInto(ctx context.Context, con *console, spec *run.Spec, out *export.Out) (_ run.Summary, damaged *runstore.Results, err error) {
	var ahead *export.HeadStart
	started, outcome, err := a.work(ctx, con, spec, func(r *runstore.Run) { ahead = export.Begin(ctx, a.store, out.Dir, r) })
	if err != nil {
		return run.Summary{}, nil, err
	}
	defer warnOfLiveJobs(ctx, con, started)

	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	results, err := started.Results(reading)
	if err != nil {
		results = &runstore.Results{Spec: started.Spec}
	} else if outcome.State != run.Interrupted {
		con.log.Info("writing the results to " + out.Dir)
		err = out.Write(ctx, a.store, results, ahead)
	}
	ahead.Discard()

	if outcome.State == run.Succeeded {
		if err == nil {
			// A summary that cannot be written must fail the run, so one is tried before its end.
			// Its state is true if this process is killed before the next.
			results.Outcome = &run.Outcome{State: run.Interrupted}
			err = out.WriteSummary(new(results.Summary()))
		}
		if errors.Is(err, store.ErrCorrupt) {
			damaged = results
		}
		if err != nil {
			err = fmt.Errorf("export: %w", err)
		}
		outcome = a.end(ctx, started, err)
	} else if err != nil {
		con.log.Warn("what the run produced is not all in "+out.Dir, "error", err)
	}
	results.Outcome = &outcome
	summary := results.Summary()
	if err := out.WriteSummary(&summary); err != nil {
		con.log.Warn("there is no summary in "+out.Dir, "error", err)
	}
	return summary, damaged, nil
}
