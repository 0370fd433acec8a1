package trainlaunch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"nuruk/infra/disk"
	"nuruk/infra/store"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// A training is all the attempts at one identity. Its folder holds:
//
//	base/           the model's config, and the tokenizer
//	attempts/NNNN/  job.json, the trainer's code, progress.jsonl and log.txt; at its end ended.json, and any halted.json
//	checkpoints/    the last few
//	snapshots/      step-N/, or step-N.1/ after a rollback, until it is stored for evaluation
//	export/         model/, once the last step is done
//	exports/        NeMo's export jobs
//	stored          there once the model is in the store
//	indices/        NeMo's index of samples
type training struct {
	store *store.Store
	job   *worker.Job
	key   artifact.Key
	framework
	folder  string
	rewinds run.Rewinds
	offered map[run.Subject]bool
}

func newTraining(s *store.Store, job *worker.Job, key artifact.Key) *training {
	folder := job.Run.Train.Folder(key)
	return &training{
		store:     s,
		job:       job,
		key:       key,
		framework: frameworkOf(folder, job.Run.Train),
		folder:    folder,
		offered:   map[run.Subject]bool{},
	}
}

func (t *training) id() string { return run.TrainingID(t.key) }

// savedStep is that of the latest checkpoint, or 0.
func (t *training) savedStep() int { return slices.Max(append(t.saved(), 0)) }

// finish takes the training from wherever its folder stands to a stored model.
func (t *training) finish(ctx context.Context, blend []run.Part) (model run.Model, err error) {
	last, err := t.lastAttempt(func(*jobFile) bool { return true })
	if err == nil && last != nil && !disk.Exists(filepath.Join(last.dir(), "ended.json")) {
		err = t.adopt(ctx, last)
	}
	for err == nil && !t.trained() {
		if last, err = t.nextAttempt(ctx, last, blend); err == nil {
			err = t.runAttempt(ctx, last)
		}
	}
	if err != nil {
		return model, err
	}
	if model, err = t.upload(ctx, run.AtStep(t.job.Run.Train.Training.Steps), filepath.Join(t.folder, "export")); err != nil {
		return model, err
	}
	if model.Train, err = t.summary(); last != nil {
		model.Train.Attempts, model.Train.Skipped = last.Attempt, last.Recovery.Skip
	}
	return model, err
}

func (t *training) upload(ctx context.Context, subject run.Subject, folder string) (model run.Model, err error) {
	if err := t.export(ctx, t.job, subject, folder); err != nil {
		return model, fmt.Errorf("export step %d: %w", subject.Step(), err)
	}
	entries, err := os.ReadDir(filepath.Join(folder, "model"))
	model.Files = map[string]artifact.Blob{}
	for i := 0; i < len(entries) && err == nil; i++ {
		name := entries[i].Name()
		model.Files[name], err = t.store.PutFile(ctx, filepath.Join(folder, "model", name))
	}
	return model, err
}

// stepsIn returns the numbers in a folder's names that have a format such as step-%d.
func stepsIn(folder, format string) (steps []int) {
	entries, _ := os.ReadDir(folder) // there may be none yet
	for _, entry := range entries {
		var step int
		if _, err := fmt.Sscanf(entry.Name()+"/", format+"/", &step); err == nil {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps
}
