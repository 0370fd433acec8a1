package worker

import (
	"context"
	"errors"
	"time"

	"nuruk/pipeline/runstore"
	"nuruk/schemas/run"
)

// patience is how long a handler waits for other workers' results before it puts its event back in the queue.
const patience = time.Minute

// Gather takes one stretch of a series, and returns the place for the handler to pass on in its next event.
func Gather[T any](ctx context.Context, job *Job, series runstore.Series[T], from run.Cursor) (run.Cursor, error) {
	job.Yield()
	next, err := series.Gather(ctx, from, time.Now().Add(patience))
	return next, continueIfNotYet(err)
}

// Await returns nil once look is done, or else an error for the handler to return.
func (j *Job) Await(ctx context.Context, look func() (done bool, err error)) error {
	j.Yield()
	return continueIfNotYet(runstore.Await(ctx, time.Now().Add(patience), look))
}

func continueIfNotYet(err error) error {
	if errors.Is(err, runstore.ErrNotYet) {
		return ErrContinue
	}
	return err
}

// AwaitPacked is [Job.Await] for another corpus of the run to be packed.
func (j *Job) AwaitPacked(ctx context.Context, corpus string) (packed *run.Packed, err error) {
	err = j.Await(ctx, func() (done bool, err error) {
		packed, err = j.Run.Packed(corpus).Get(ctx)
		return packed != nil, err
	})
	return packed, err
}
