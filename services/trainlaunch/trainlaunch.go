// Package trainlaunch trains a model on a packed dataset. A job knows only its
// folder; this service stages the data there, starts or adopts the job, follows
// its progress, and stores the models that come of it.
package trainlaunch

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"

	"nuruk/infra/disk"
	"nuruk/infra/store"
	"nuruk/pipeline/jobs"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/trainings"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Service is the train-launch service.
type Service struct {
	Store *store.Store
	Log   *slog.Logger
	// Workdir is for recipes that name none.
	Workdir string
}

// Routes runs one local job at a time, since it has the machine's GPUs.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.On("train-launch", 1, s.train), worker.On("train-launch", 2, s.snapshot)}
}

func (s *Service) train(ctx context.Context, job *worker.Job, e event.DatasetPacked) error {
	if job.Run.Train == nil {
		return nil
	} else if jobs.ExecutorOf(job.Run.Train.Placement).Detached() {
		job.Yield()
	}
	if err := disk.MakePrivate(job.Run.Train.Workdir); err != nil {
		return err
	}
	begun, err := s.begin(ctx, job.Run, e.Blend)
	if err != nil {
		return err
	}
	t := newTraining(s.Store, job, begun.Key)
	unlock, err := disk.Lock(ctx, filepath.Join(t.folder, "lock"),
		func() { job.Notes(ctx)("waiting for another run's job of the same training") })
	if err != nil {
		return err
	}
	defer unlock()
	if err := t.offerStored(ctx); err != nil {
		return err
	}
	model, reused, err := store.Once(ctx, s.Store, t.key, func() (run.Model, error) { return t.finish(ctx, begun.Blend) })
	if errors.Is(err, errStopped) {
		return nil
	} else if err == nil {
		err = errors.Join(disk.WriteBytes(filepath.Join(t.folder, storedFile), nil), t.offerNew(ctx))
	}
	if err != nil {
		return err
	}
	if model, err = job.Run.Model().PutIfAbsent(ctx, model); err != nil {
		return err
	}
	job.Metrics = event.Metrics{Reused: reused, Tokens: job.Run.Train.Training.Tokens()}
	return job.Report(ctx, event.ModelExported{Place: e.Place, Training: t.id(), Model: model, Reused: reused})
}

// begin decides, once, which training a run is part of.
func (s *Service) begin(ctx context.Context, r *runstore.Run, blend []run.Part) (run.Begun, error) {
	if begun, err := r.Begun(ctx); store.UnlessCorrupt(err) != nil {
		return run.Begun{}, err
	} else if begun != nil {
		return *begun, nil
	}
	begun, _, err := trainings.Identify(ctx, s.Store, r.Spec, blend)
	if err != nil {
		return begun, err
	}
	return begun, r.Training().Put(ctx, begun)
}
