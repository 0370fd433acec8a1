package jobs

import (
	"context"
	"errors"

	"nuruk/infra/slurm"
	"nuruk/pipeline/runstore"
)

// Live returns the ids of a run's Slurm jobs that have not ended.
func Live(ctx context.Context, r *runstore.Run) ([]string, error) {
	return each(ctx, r, func(j slurm.Job) (bool, error) {
		status, err := j.Status(ctx)
		return err == nil && !status.Ended(), err
	})
}

// Cancel ends a run's Slurm jobs, and returns the ids of those that were live.
func Cancel(ctx context.Context, r *runstore.Run) ([]string, error) {
	return each(ctx, r, func(j slurm.Job) (bool, error) { return j.Stop(ctx, false) })
}

func each(ctx context.Context, r *runstore.Run, live func(slurm.Job) (bool, error)) (ids []string, err error) {
	folders, err := r.SlurmJobs(ctx)
	for _, folder := range folders {
		if j := slurm.Job(folder); j.Name() != "" {
			is, jobErr := live(j)
			if err = errors.Join(err, jobErr); is {
				ids = append(ids, j.ID())
			}
		}
	}
	return ids, err
}
