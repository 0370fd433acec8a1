package jobs

import (
	"cmp"
	"context"
	"time"

	"nuruk/infra/clock"
	"nuruk/pipeline/worker"
)

// poll calls try until it is done, and posts a note whenever the reason for waiting changes.
func poll(ctx context.Context, job *worker.Job, limit time.Duration, try func() (done bool, waitingFor string)) (timely bool) {
	var told string
	for start, lastNote := time.Now(), time.Now(); time.Since(start) < limit && ctx.Err() == nil; {
		done, waitingFor := try()
		if done {
			return true
		}
		if waitingFor != "" && ctx.Err() == nil && (waitingFor != told || time.Since(lastNote) > noteEvery) {
			job.Notes(ctx)(waitingFor)
			told, lastNote = waitingFor, time.Now()
		}
		clock.Sleep(ctx, min(fastestPoll+time.Since(start)/30, slowestPoll))
	}
	return false
}

// Await calls try until it is done. After an hour it returns [worker.ErrContinue].
func Await(ctx context.Context, job *worker.Job, try func() (done bool, waitingFor string)) error {
	if poll(ctx, job, shift, try) {
		return nil
	}
	return cmp.Or(ctx.Err(), worker.ErrContinue)
}
