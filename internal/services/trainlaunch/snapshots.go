package trainlaunch

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"nuruk/internal/infra/disk"
	"nuruk/internal/infra/store"
	"nuruk/internal/infra/worker"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/run"
)

// A snapshot is the model at a checkpoint that is to be evaluated. Storing it is
// an event of its own, so that nothing about it can hold the training up.

func snapshotDir(folder string, step int) string {
	return filepath.Join(folder, "snapshots", string(run.AtStep(step)))
}

// offerStored has this run evaluate the snapshots that earlier ones stored.
func (t *training) offerStored(ctx context.Context) error {
	for _, step := range t.job.Run.Train.Snapshots() {
		stored, err := store.Find[run.Model](ctx, t.store, run.SnapshotKey(t.key, step))
		if stored != nil {
			err = t.offer(ctx, step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// offerNew does so for those in the training's folder.
func (t *training) offerNew(ctx context.Context) error {
	for _, step := range stepsIn(filepath.Join(t.folder, "snapshots"), "step-%d") {
		folder := snapshotDir(t.folder, step)
		whole := disk.Exists(filepath.Join(folder, "export")) || disk.Exists(filepath.Join(folder, "checkpoint"))
		if whole && !t.offered[step] && slices.Contains(t.job.Run.Train.Snapshots(), step) {
			if err := t.offer(ctx, step); err != nil {
				return err
			}
		}
	}
	return nil
}

// offer publishes until the run has the evaluation, since a crash may come between the record and the event.
func (t *training) offer(ctx context.Context, step int) error {
	r, subject := t.job.Run, run.AtStep(step)
	evaluation, err := r.Evaluation(subject).Get(ctx)
	if evaluation == nil && err == nil {
		if err = r.Due(step).Put(ctx, true); err == nil {
			err = t.job.Publish(ctx, event.CheckpointDue{Place: event.Place{Run: r.ID, Shard: string(subject)}, Training: t.key, Step: step})
		}
	}
	t.offered[step] = err == nil
	return err
}

func (s *Service) snapshot(ctx context.Context, job *worker.Job, e event.CheckpointDue) error {
	t := newTraining(s.Store, job, e.Training)
	folder := snapshotDir(t.folder, e.Step)
	model, _, err := store.Once(ctx, s.Store, run.SnapshotKey(t.key, e.Step), func() (run.Model, error) {
		return t.upload(ctx, e.Step, filepath.Join(folder, "export"))
	})
	if err != nil {
		return err
	}
	_ = os.RemoveAll(folder) // the store has it
	return job.Publish(ctx, event.EvalRequested{Place: e.Place, Files: model.Files})
}
