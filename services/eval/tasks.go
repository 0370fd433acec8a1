package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"nuruk/infra/disk"
	"nuruk/infra/python"
	"nuruk/pipeline/jobs"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// checkTasks refuses a task name that the installed lm-eval does not know.
// Asking lm-eval takes seconds, so the names in its last answer are cached.
func (s *Service) checkTasks(ctx context.Context, r *recipe.Recipe, settings *run.Eval) error {
	py, err := python.Torch().Install(ctx, func(line string) { s.Log.Info(line) })
	if err != nil {
		return r.Problemf("eval", "%w", err)
	}
	cache := disk.Cache(string(artifact.KeyOf("tasks", py, settings.Included)))
	listed, _ := os.ReadFile(cache)
	unknown := func(task string) bool { return !slices.Contains(strings.Fields(string(listed)), task) }
	if slices.ContainsFunc(settings.Tasks, unknown) {
		if listed, err = ask(ctx, py, "tasks.py", append([]string{settings.Include}, settings.Tasks...)...); err != nil {
			return r.Problemf("eval.tasks", "lm-eval cannot list its tasks: %w", err)
		}
		_ = disk.WriteBytes(cache, listed)
	}
	var problems []error
	for i, task := range settings.Tasks {
		if unknown(task) {
			nearest := slices.MinFunc(strings.Split(string(listed), "\n"), func(a, b string) int {
				return levenshtein.ComputeDistance(task, a) - levenshtein.ComputeDistance(task, b)
			})
			problems = append(problems,
				r.Problemf(fmt.Sprintf("eval.tasks[%d]", i), "lm-eval has no task %q; the nearest is %q", task, nearest))
		}
	}
	return errors.Join(problems...)
}

// ask runs one of the harness's scripts, and returns the file that it writes.
func ask(ctx context.Context, py python.Interpreter, script string, args ...string) ([]byte, error) {
	answer, err := os.CreateTemp("", "nuruk-answer-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(answer.Name())
	defer answer.Close()
	if err := runScript(ctx, py, script, append([]string{answer.Name()}, args...)); err != nil {
		return nil, err
	}
	return os.ReadFile(answer.Name())
}

// runScript runs one of the harness's scripts on this machine.
func runScript(ctx context.Context, py python.Interpreter, script string, args []string) error {
	dir, err := os.MkdirTemp("", "nuruk-tasks-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := jobs.WriteCode(dir, harness, "harness"); err != nil {
		return err
	}
	return py.Run(ctx, python.Command{Module: filepath.Join(dir, "harness", script), Args: args})
}
