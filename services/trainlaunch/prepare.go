package trainlaunch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"nuruk/infra/disk"
	"nuruk/pipeline/jobs"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// Settings returns a recipe's training as far as the file alone decides it: the
// vocabulary may be 0, and the GPUs are one a node unless it says otherwise.
func (s *Service) Settings(r *recipe.Recipe) (*run.Train, error) {
	t, m := r.Train, r.Train.Model
	train := &run.Train{
		Training: run.Training{
			NeMo: t.Framework == "nemo",
			Model: run.Architecture{
				Layers:    m.Layers,
				Hidden:    m.Hidden,
				FFN:       m.FFN,
				Heads:     m.Heads,
				KVHeads:   m.KVHeads,
				HeadDim:   m.HeadDim,
				VocabSize: m.VocabSize,
			},
			Steps:       t.TotalSteps(),
			SeqLen:      t.SeqLen,
			GlobalBatch: t.GlobalBatch,
			WarmupSteps: *t.WarmupSteps,
			LR:          t.LR,
			MinLR:       *t.MinLR,
			Seed:        *t.Seed,
		},
		MicroBatch:      t.MicroBatch,
		CheckpointEvery: t.CheckpointEvery,
		KeepCheckpoints: t.KeepCheckpoints,
		TimeoutSeconds:  max(int(time.Duration(t.CollectiveTimeout).Seconds()), 1),
		Workdir:         r.Path(cmp.Or(t.Workdir, s.Workdir)),
		LocalData:       t.LocalData,
		Overrides:       t.Overrides,
		Placement: run.Placement{
			Slurm:       jobs.SlurmOf(r, t.Executor, t.Slurm),
			Nodes:       t.Nodes,
			GPUsPerNode: *cmp.Or(t.GPUsPerNode, new(1)),
			Env:         t.Env,
			Secrets:     t.Secrets,
		},
	}
	if r.Eval != nil {
		train.SnapshotEvery = r.Eval.Every * t.CheckpointEvery
	}
	return train, errors.Join(jobs.CheckFolder(r, "train.workdir", train.Workdir, train.Placement),
		jobs.CheckFolder(r, "train.local_data", t.LocalData, train.Placement))
}

// FirstJob returns the job that would start a training, with TRAINING and DATA
// in its paths where the dataset decides a name.
func FirstJob(train *run.Train) jobs.Program {
	file := jobFile{Attempt: 1, Settings: *train, Folder: filepath.Join(train.Workdir, "trainings", "TRAINING")}
	file.placeData("DATA")
	return file.program()
}

// Module names a Python module that a training's interpreter must have.
func Module(train *run.Train) string { return frameworkOf("", train).module() }

// Prepare needs the spec's tokenizer.
func (s *Service) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) (err error) {
	if r.Train == nil {
		return nil
	}
	if spec.Train, err = s.Settings(r); err != nil {
		return err
	}
	spec.Validation = *r.Train.Validation
	train, model, ids := spec.Train, &spec.Train.Training.Model, spec.Tokenizer.Size
	framework := frameworkOf("", train)
	if r.Train.GPUsPerNode == nil && !framework.needsGPUs() {
		train.GPUsPerNode = jobs.ExecutorOf(train.Placement).DefaultGPUs(ctx)
	}
	problems := []error{FirstJob(train).Check(ctx, r, "train", s.Log), framework.check(r)}
	model.VocabSize = cmp.Or(model.VocabSize, (ids+127)/128*128)
	if model.VocabSize < ids {
		problems = append(problems,
			r.Problemf("train.model.vocab_size", "%d is less than the tokenizer's %d ids", model.VocabSize, ids))
	}
	if err := jobs.CheckSecrets(train.Placement); err != nil {
		s.Log.Warn(r.Problemf("train.secrets", "%w", err).Error()) // train-launch may be another process, which has them
	}
	if err := disk.MakePrivate(train.Workdir); err != nil {
		problems = append(problems, r.Problemf("train.workdir", "%w", err))
	}
	return errors.Join(problems...)
}
