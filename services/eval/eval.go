// Package eval runs lm-evaluation-harness on a trained model.
package eval

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// Service is the eval service.
type Service struct {
	Store *store.Store
}

// Prepare notes the contents of the local tasks, so that an edit runs them again.
func (*Service) Prepare(_ context.Context, r *recipe.Recipe, spec *run.Spec) (err error) {
	if r.Eval == nil {
		return nil
	}
	spec.Eval = &run.Eval{Tasks: r.Eval.Tasks, Shots: r.Eval.Shots, Limit: r.Eval.Limit}
	if r.Eval.Include == "" {
		return nil
	}
	spec.Eval.Include = r.Path(r.Eval.Include)
	if spec.Eval.Included, err = fingerprint(spec.Eval.Include); err != nil {
		return r.Problemf("eval.include", "cannot read the folder %s: %w", spec.Eval.Include, err)
	}
	return nil
}

func fingerprint(dir string) (artifact.Key, error) {
	folder, files := os.DirFS(dir), map[string]artifact.Blob{}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__") {
			return fs.SkipDir
		}
		if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files[name] = artifact.BlobOf(data)
		return err
	})
	return artifact.KeyOf("tasks", files), err
}

// Routes runs one evaluation at a time, since it has the machine's GPU.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.On("eval", 1, s.evaluate)}
}

func (s *Service) evaluate(ctx context.Context, job *worker.Job, e event.ModelExported) error {
	settings := job.Run.Eval
	if settings == nil {
		return nil
	}
	job.Metrics.Reused = true
	for _, shots := range settings.Shots {
		results, reused, err := store.Once(ctx, s.Store, settings.Key(e.Model, shots), func() (run.Evaluation, error) {
			py, err := python.Torch().Install(ctx, job.Notes(ctx))
			if err != nil {
				return nil, err
			}
			job.Notes(ctx)(fmt.Sprintf("running %s at %d shots", strings.Join(settings.Tasks, ", "), shots))
			log := filepath.Join(job.Run.Train.Workdir, "trainings", e.Training, fmt.Sprintf("eval-%d-shots.log", shots))
			return s.harness(ctx, py, settings, e.Model, shots, log)
		})
		if err != nil {
			return fmt.Errorf("at %d shots: %w", shots, err)
		}
		if results, err = job.Run.Evaluation(shots).Pin(ctx, results); err != nil {
			return err
		}
		if err := job.Publish(ctx, event.EvalFinished{Place: e.Place, Shots: shots, Results: results, Reused: reused}); err != nil {
			return err
		}
		job.Metrics.Reused = job.Metrics.Reused && reused
	}
	for _, blob := range e.Model.Files {
		job.Metrics.Bytes += blob.Size
	}
	return nil
}
