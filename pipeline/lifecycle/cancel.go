package lifecycle

import (
	"context"
	"fmt"

	"nuruk/pipeline/jobs"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/run"
)

// Cancel ends a run and its jobs, and returns the ids of the jobs that were live.
func (c *Client) Cancel(ctx context.Context, r *runstore.Run) (outcome run.Outcome, ids []string, err error) {
	if outcome, err = c.End(ctx, r, run.Cancelled, ""); err != nil {
		return outcome, nil, err
	}
	// The jobs of a run that was interrupted go on, so they are looked for whatever its state.
	if ids, err = jobs.Cancel(ctx, r); err != nil {
		return outcome, nil, fmt.Errorf("run %s has ended, but its Slurm jobs may go on unless a worker cancels them: %w", r.ID, err)
	} else if ids == nil && outcome.State != run.Cancelled {
		return outcome, nil, fmt.Errorf("run %s has already ended: %s", r.ID, outcome.State)
	}
	return outcome, ids, nil
}

// Active returns the ids of the runs that are going on. With none, the latest run counts if its jobs are.
func (c *Client) Active(ctx context.Context) (ids []string, err error) {
	unfinished, err := runstore.Unfinished(ctx, c.Store)
	for _, r := range unfinished {
		if !c.Abandoned(r) {
			ids = append(ids, r.ID)
		}
	}
	if ids != nil || err != nil {
		return ids, err
	}
	if latest, err := runstore.Latest(ctx, c.Store); err == nil {
		if live, _ := jobs.Live(ctx, latest); len(live) > 0 {
			ids = append(ids, latest.ID)
		}
	}
	return ids, nil
}
