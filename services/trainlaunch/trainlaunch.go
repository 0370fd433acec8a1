// Package trainlaunch trains a model on a packed dataset. The job itself knows
// only its folder; this service stages the data there, follows the job's
// progress, and stores the model that it exports.
package trainlaunch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"nuruk/infra/disk"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// Service is the train-launch service.
type Service struct {
	Store *store.Store
	// Workdir is for recipes that name none.
	Workdir string
}

var secretName = regexp.MustCompile(`(?i)(^|_)(TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)($|_)`)

// Prepare needs the spec's tokenizer.
func (s *Service) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	t := r.Train
	if t == nil {
		return nil
	}
	m, ids := t.Model, spec.Tokenizer.Size
	spec.Validation = *t.Validation
	spec.Train = &run.Train{
		Training: run.Training{
			Model: run.Architecture{
				Layers: m.Layers, Hidden: m.Hidden, FFN: m.FFN, Heads: m.Heads, KVHeads: m.KVHeads, HeadDim: m.HeadDim,
				VocabSize: cmp.Or(m.VocabSize, (ids+127)/128*128),
			},
			Steps: t.TotalSteps(), SeqLen: t.SeqLen, GlobalBatch: t.GlobalBatch,
			WarmupSteps: *t.WarmupSteps, LR: t.LR, MinLR: *t.MinLR, Seed: *t.Seed,
		},
		MicroBatch: t.MicroBatch, CheckpointEvery: t.CheckpointEvery,
		Workdir: r.Path(cmp.Or(t.Workdir, s.Workdir)), Env: t.Env,
	}

	var problems []error
	if m.VocabSize != 0 && m.VocabSize < ids {
		problems = append(problems, r.Problemf("train.model.vocab_size", "%d is less than the tokenizer's %d ids", m.VocabSize, ids))
	}
	for name := range t.Env {
		if secretName.MatchString(name) {
			problems = append(problems, r.Problemf("train.env."+name, "would be stored with the run; set it in nuruk's own environment, which the job inherits"))
		}
	}
	if err := os.MkdirAll(spec.Train.Workdir, 0o755); err != nil {
		problems = append(problems, r.Problemf("train.workdir", "%w", err))
	}
	if err := python.Torch().Check(ctx); err != nil {
		problems = append(problems, r.Problemf("train", "%w", err))
	}
	return errors.Join(problems...)
}

// Routes runs one job at a time, since it has the machine's GPU.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.On("train-launch", 1, s.train)}
}

func (s *Service) train(ctx context.Context, job *worker.Job, e event.DatasetPacked) error {
	if job.Run.Train == nil {
		return nil
	}
	key := job.Run.TrainingKey(e.Blend)
	t := training{store: s.Store, job: job, blend: e.Blend, id: path.Base(string(key))[:16]}
	t.folder = filepath.Join(job.Run.Train.Workdir, "trainings", t.id)

	unlock, err := disk.Lock(ctx, filepath.Join(t.folder, "lock"), func() { job.Notes(ctx)("waiting for another run's job of the same training") })
	if err != nil {
		return err
	}
	defer unlock()
	model, reused, err := store.Once(ctx, s.Store, key, func() (run.Model, error) { return t.finish(ctx) })
	if err != nil {
		return err
	}
	if model, err = job.Run.Model().Pin(ctx, model); err != nil {
		return err
	}
	job.Metrics = event.Metrics{Reused: reused, Tokens: job.Run.Train.Training.Tokens()}
	return job.Publish(ctx, event.ModelExported{Place: e.Place, Training: t.id, Model: model, Reused: reused})
}
