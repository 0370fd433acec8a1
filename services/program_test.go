package services_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/pipeline/report"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/testbed"
)

const lengthScript = `#!/usr/bin/env python3
import json, sys
from helpers.count import count
banned = open(sys.argv[1].removeprefix("--banned=")).read().split()
for line in sys.stdin:
    text = json.loads(line)["text"]
    kind = {"kind": "long" if count(text) > 5 else "short"}
    print(json.dumps({"drop": "banned"} if any(word in text for word in banned) else {"score": -count(text), "metadata": kind}))
`

func TestEditingAProgramRedoesItsStageAndNothingBefore(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	outside := filepath.Join(t.TempDir(), "banned.txt")
	require.NoError(t, disk.WriteBytes(outside, []byte("lottery")))
	p.save("length.py", lengthScript)
	p.save("helpers/count.py", "def count(text): return len(text.split())")
	runWith := func(keys string) *runstore.Results {
		_, results := p.run(fmt.Sprintf(
			"stages: [{shorten: {words: 2}}, {program: {command: [./length.py, --banned=%s], files: helpers, %s}}]", outside, keys))
		return results
	}
	work := func() []int { return []int{p.count("manifests/shorten/"), p.count("manifests/program/")} }

	rain := p.texts(runWith("timeout: 1m"), "a")[0]
	require.Equal(t, textRow{ID: "rain", Text: "Rain begins", Metadata: `{"kind":"short"}`, Scores: map[string]float64{"program": -2}}, rain)
	runWith("min: -2")
	require.EqualValues(t, 1, runWith("keep: 0.1").Corpora["a"].Kept)
	require.Equal(t, []int{1, 1}, work(), "neither the timeout nor the threshold runs it again")

	p.save("helpers/count.py", "def count(text): return len(text)")
	require.Equal(t, map[string]int64{"program": 2}, runWith("min: -7").Corpora["a"].Dropped)
	p.save("length.py", lengthScript+"\n")
	runWith("min: -7")
	require.NoError(t, disk.WriteBytes(outside, []byte("Ice")))
	require.EqualValues(t, 1, runWith("min: -7").Corpora["a"].Dropped["banned"])
	require.Equal(t, []int{1, 4}, work())
}

func TestWorkersNeedNotSeeAProgramsFilesOrAModel(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.save("own/edit.sh", "#!/bin/sh\nexec sed -f own/rules")
	p.save("own/rules", "s/Ice/lottery/")
	p.save("own/spam.bin", string(testbed.Classifier("lottery")))
	spec, err := p.Resolve(t.Context(), p.recipe(fmt.Sprintf("stages: [{program: {command: [%s/own/edit.sh], files: [own/rules]}},"+
		" {classify: {model: own/spam.bin, label: good, min: 0.8}}]", p.dir)), false)
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(filepath.Join(p.dir, "own")))
	_, results := p.runSpec(spec)
	require.Equal(t, map[string]int64{"classify": 2}, results.Corpora["a"].Dropped)
}

func TestAProgramsFieldChoosesALaterRubric(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.save("length.py", lengthScript)
	p.save("helpers/count.py", "def count(text): return len(text.split())")
	p.save("banned.txt", "lottery")
	_, results := p.run("stages: [{program: {command: [python3, length.py, banned.txt], files: [helpers/count.py]}}," +
		" {score: {rubric: edu, by: kind, when: {short: {rubric: edu, min: 5}}}}]")
	require.Equal(t, map[string]int64{"banned": 1, "score": 1}, results.Corpora["a"].Dropped)
	require.Equal(t, "scored 4, below 5", p.trace(results, "ice").Detail)
	require.Empty(t, p.trace(results, "rain").Original, "its text is unchanged")

	require.Contains(t, p.failure(p.recipe("stages: [{program: {command: [cat], min: 1}}]")), "gave a.jsonl:1 no score")
	require.Contains(t, p.failure(p.recipe("stages: [{program: {command: [echo, '{}']}}]")), "too few lines, and ended at a.jsonl:2")
}

func TestAnEditedProgramOrModelStartsATrainingAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.save("a.sh", "cat")
	p.save("spam.bin", string(testbed.Classifier("spam")))
	given := func(timeout string) map[string]string {
		spec, err := p.Resolve(t.Context(), p.parse("train: {model: qwen3-tiny, steps: 1}\ncorpora: [{name: a, path: a.jsonl, stages: "+
			"[{program: {command: [sh, a.sh], timeout: "+timeout+"}}, {classify: {model: spam.bin, label: good}}]}]"), false)
		require.NoError(t, err)
		return spec.Given
	}
	first := given("1m")
	require.Equal(t, first, given("2m"))
	p.save("a.sh", "cat -")
	p.save("spam.bin", string(testbed.Classifier("eggs")))
	require.Len(t, report.Differences(first, given("1m")), 2)
}

func TestABadClassifierIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.save("spam.bin", string(testbed.Classifier("spam")))
	for settings, want := range map[string]string{
		"{model: spam.bin, label: hq}":  `classify.label: the model has no label "hq", only good, bad`,
		"{model: a.jsonl, label: good}": "classify.model: a.jsonl: it is not a whole fastText classifier",
		"{model: none, label: good}":    "classify.model",
	} {
		_, err := p.Resolve(t.Context(), p.recipe("stages: [{classify: "+settings+"}]"), false)
		require.ErrorContains(t, err, want)
	}
}
