package eval

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/hub"
	"nuruk/infra/python"
	"nuruk/pipeline/jobs"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
)

func TestAJobNeedsNoNetworkOnceItsDataAndBaselineAreFetched(t *testing.T) {
	if testing.Short() {
		t.Skip("it evaluates a real model")
	}
	const baseline = "HuggingFaceTB/SmolLM2-135M-Instruct"
	py := testbed.Python(t, python.Torch())
	if _, err := hub.File(t.Context(), baseline, "config.json"); err != nil {
		testbed.Missing(t, "needs the hub: %v", err)
	}
	data := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"question": "Ice is made of", "choices": ["water", "iron"], "answer": 0}`)
	}))
	defer data.Close()
	settings := &run.Eval{Tasks: []string{"remote"}, Include: t.TempDir()}
	require.NoError(t, disk.WriteBytes(filepath.Join(settings.Include, "remote.yaml"), fmt.Appendf(nil, `{
task: remote, dataset_path: json, dataset_kwargs: {data_files: {test: "%s/test.jsonl"}}, test_split: test,
output_type: multiple_choice, doc_to_text: question, doc_to_choice: choices, doc_to_target: answer}`, data.URL)))

	t.Setenv("HF_DATASETS_CACHE", t.TempDir())
	d := downloads{t.TempDir(), func(note string) { t.Log(note) }}
	file := jobFile{missing: missing{Shots: []int{0}}, Revision: "main", Tasks: settings.Tasks, Include: settings.Include}
	var tasksErr, baselineErr error
	file.Downloads, tasksErr = d.tasks(t.Context(), settings)
	file.Model, baselineErr = d.baseline(t.Context(), run.Baseline{Name: baseline})
	require.NoError(t, errors.Join(tasksErr, baselineErr))

	data.Close()
	dir := t.TempDir()
	require.NoError(t, errors.Join(jobs.WriteCode(dir, harness, "harness"), disk.WriteJSON(filepath.Join(dir, "job.json"), file)))
	require.NoError(t, py.Run(t.Context(), python.Command{
		Module: filepath.Join(dir, "harness", "evaluate.py"), Dir: dir,
		Env: []string{"HF_HUB_OFFLINE=1", "HF_ENDPOINT=" + data.URL, "HF_HOME=" + t.TempDir(), "HF_DATASETS_CACHE=" + t.TempDir()},
	}))
	require.FileExists(t, filepath.Join(dir, "shots-0.json"))
}
