package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"nuruk/internal/infra/clock"
	"nuruk/internal/infra/ledger"
	"nuruk/internal/infra/slurm"
	"nuruk/internal/infra/worker"
	"nuruk/internal/schemas/run"
)

const (
	// A job is looked at often at first, and then ever less, up to slowestPoll.
	fastestPoll, slowestPoll = 250 * time.Millisecond, 5 * time.Second
	noteEvery                = 5 * time.Minute
	// submitPatience is how long sbatch may fail for reasons that can pass.
	submitPatience = 30 * time.Minute
	// shift is how long one delivery of an event watches a job.
	shift = time.Hour
)

func (p Program) submitted() bool { return p.Slurm != nil && slurm.Job(p.Dir).Name() != "" }

// poll calls try until it is done, and tells of each new thing that it waits for.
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

// submit tells the run of the job first, so that cancelling the run finds it.
func (p Program) submit(ctx context.Context, job *worker.Job) (string, error) {
	j, err := slurm.Create(p.Dir, p.Label, p.Script())
	if err == nil {
		err = job.Run.SlurmJob(j.Name()).Put(ctx, p.Dir)
	}
	if err != nil {
		return "", err
	}
	poll(ctx, job, submitPatience, func() (bool, string) {
		err = j.Submit(ctx, func() { job.Notes(ctx)("waiting for an earlier sbatch to answer") })
		return err == nil || slurm.Refused(err), fmt.Sprintf("trying for up to %s to submit a job: %v", submitPatience, err)
	})
	switch {
	case ctx.Err() != nil:
		return "", p.leave(ctx, job)
	case err != nil:
		_, _ = j.Stop(ctx, false) // so that no later run submits this script
		return "", worker.Permanent(err)
	}
	return j.ID(), nil
}

func (p Program) watch(ctx context.Context, job *worker.Job) (run.JobEnd, error) {
	var status slurm.Status
	j := slurm.Job(p.Dir)
	err := Await(ctx, job, func() (bool, string) {
		var err error
		if status, err = j.Status(ctx); status.Ended() {
			return true, ""
		}
		// An order that fails is given again.
		switch order := p.steer(status.JobEnd); {
		case order == Kill:
			_ = j.Kill(ctx)
		case order == MakeWay:
			_, _ = j.Stop(ctx, true)
		case err != nil:
			return false, fmt.Sprintf("cannot see the job, which may well go on: %v", err)
		case status.State == "PENDING" && status.Reason != "None":
			return false, fmt.Sprintf("job %s is pending: %s", status.Job, status.Reason)
		}
		return false, ""
	})
	if err == nil {
		return status.JobEnd, nil
	} else if ctx.Err() != nil {
		err = p.leave(ctx, job)
	}
	return run.JobEnd{}, err
}

func (p Program) steer(job run.JobEnd) Order {
	if p.Steer == nil {
		return GoOn
	}
	return p.Steer(job)
}

// leave cancels the job if its run was, since nuruk cancel may have no way to Slurm.
func (p Program) leave(ctx context.Context, job *worker.Job) error {
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if outcome, _ := job.Run.Outcome().Get(last); outcome != nil && outcome.State == run.Cancelled {
		_, _ = slurm.Job(p.Dir).Stop(last, false)
	}
	return ctx.Err()
}

// Live returns the ids of a run's Slurm jobs that have not ended.
func Live(ctx context.Context, r *ledger.Run) ([]string, error) {
	return each(ctx, r, func(j slurm.Job) (bool, error) {
		status, err := j.Status(ctx)
		return err == nil && !status.Ended(), err
	})
}

// Cancel ends a run's Slurm jobs, and returns the ids of those that were live.
func Cancel(ctx context.Context, r *ledger.Run) ([]string, error) {
	return each(ctx, r, func(j slurm.Job) (bool, error) { return j.Stop(ctx, false) })
}

func each(ctx context.Context, r *ledger.Run, live func(slurm.Job) (bool, error)) (ids []string, err error) {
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
