package trainlaunch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"nuruk/infra/disk"
	"nuruk/pipeline/worker"
	"nuruk/schemas/run"
)

// torch is the folder of a training by nuruk's own trainer, which exports models itself.
type torch string

func (t torch) saved() []int { return stepsIn(filepath.Join(string(t), "checkpoints"), "step-%d") }

func (t torch) checkpoint(step int) string {
	return filepath.Join(string(t), "checkpoints", fmt.Sprintf("step-%09d", step))
}

func (t torch) trained() bool { return disk.Exists(filepath.Join(string(t), "export")) }

func (torch) export(context.Context, *worker.Job, run.Subject, string) error { return nil }

func (t torch) summary() (run.TrainSummary, error) {
	summary, err := disk.ReadJSON[run.TrainSummary](filepath.Join(string(t), "export", "summary.json"))
	if summary == nil {
		return run.TrainSummary{}, errors.Join(err, fmt.Errorf("%s/export has no summary; remove it, and run the recipe again", t))
	}
	return *summary, nil
}
