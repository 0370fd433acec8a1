package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nuruk/infra/disk"
	"nuruk/infra/export"
	"nuruk/infra/python"
	"nuruk/infra/worker"
	"nuruk/schemas/run"
)

// harness runs lm-eval once, in a fresh folder: it names its result file by the
// time, and only warns if it cannot write one.
func (s *Service) harness(ctx context.Context, py python.Interpreter, settings *run.Eval, model run.Model, shots int, logPath string) (run.Evaluation, error) {
	dir, err := os.MkdirTemp("", "nuruk-eval-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	modelDir, resultsDir := filepath.Join(dir, "model"), filepath.Join(dir, "results")
	if err := export.Sync(modelDir, export.Model(ctx, s.Store, model)); err != nil {
		return nil, err
	}
	log, err := disk.Append(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	args := []string{
		"run", "--model", "hf", "--model_args", "pretrained=" + modelDir, "--batch_size", "4",
		"--tasks", strings.Join(settings.Tasks, ","), "--num_fewshot", strconv.Itoa(shots), "--output_path", resultsDir,
	}
	if settings.Include != "" {
		args = append(args, "--include_path", settings.Include)
	}
	if settings.Limit > 0 {
		args = append(args, "--limit", strconv.Itoa(settings.Limit))
	}
	// Local tasks name their data relative to their folder.
	if err := py.Run(ctx, python.Command{Module: "lm_eval", Args: args, Dir: cmp.Or(settings.Include, dir), Output: log}); err != nil {
		if exit, ok := errors.AsType[*python.ExitError](err); ok && unknownTask.MatchString(exit.Tail) {
			return nil, worker.Permanent(fmt.Errorf("lm-eval: %s; mend eval.tasks, and the training is reused", unknownTask.FindString(exit.Tail)))
		}
		return nil, fmt.Errorf("lm-eval: %w (see %s)", err, logPath)
	}
	found, _ := fs.Glob(os.DirFS(resultsDir), "*/results_*.json")
	if len(found) != 1 {
		return nil, fmt.Errorf("lm-eval wrote %d result files, not one (see %s)", len(found), logPath)
	}
	data, err := os.ReadFile(filepath.Join(resultsDir, found[0]))
	if err != nil {
		return nil, err
	}
	return parseResults(data, shots)
}

var (
	unknownTask = regexp.MustCompile(`Tasks not found: [^\n{]+`)
	notANumber  = regexp.MustCompile(`(?m): (NaN|-?Infinity)(,?)$`) // Python writes these, though JSON has none
)

// parseResults reads keys such as "acc,none" and "acc_stderr,none". A filter
// other than none stays in the metric's name.
func parseResults(data []byte, shots int) (run.Evaluation, error) {
	var file struct {
		Results map[string]map[string]any `json:"results"`
		Shots   map[string]int            `json:"n-shot"`
	}
	if err := json.NewDecoder(bytes.NewReader(notANumber.ReplaceAll(data, []byte(": null$2")))).Decode(&file); err != nil {
		return nil, fmt.Errorf("read lm-eval's results: %w", err)
	}
	var results run.Evaluation
	for _, task := range slices.Sorted(maps.Keys(file.Results)) {
		values := file.Results[task]
		for _, key := range slices.Sorted(maps.Keys(values)) {
			metric, filter, isMetric := strings.Cut(key, ",")
			value, isNumber := values[key].(float64)
			if !isMetric || !isNumber || strings.HasSuffix(metric, "_stderr") {
				continue
			}
			result := run.EvalResult{Task: task, Shots: shots, Metric: strings.TrimSuffix(key, ",none"), Value: value}
			if ran, ok := file.Shots[task]; ok {
				result.Shots = ran
			}
			if stderr, ok := values[metric+"_stderr,"+filter].(float64); ok {
				result.Stderr = &stderr
			}
			results = append(results, result)
		}
	}
	if len(results) == 0 {
		return nil, worker.Permanent(errors.New("lm-eval reported no metric"))
	}
	return results, nil
}
