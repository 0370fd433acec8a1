package keys_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

func spec() *run.Spec {
	return &run.Spec{
		Tokenizer: run.Tokenizer{File: artifact.BlobOf([]byte("tokenizer"))},
		Corpora: []run.Corpus{{
			Name: "web", Files: []run.File{{URL: "/web.jsonl", Size: 1}},
			Translate: &run.Translate{To: "ko"}, Score: &run.Score{Rubric: run.Rubric{Name: "edu", Min: 3}},
		}},
		Train: &run.Train{Training: run.Training{Steps: 10}},
		Eval:  &run.Eval{Tasks: []string{"mmlu"}},
	}
}

// keysOf holds the dataset and the model still, to show what an edit changes directly.
func keysOf(s *run.Spec) []artifact.Key {
	return []artifact.Key{keys.Replies(&s.Corpora[0]), keys.Corpus(s, &s.Corpora[0]), keys.Training(s, []run.Part{{Share: 1}}), keys.Eval(s.Eval, keys.Model(nil), 0)}
}

func TestAnEditChangesOnlyTheKeysThatItTouches(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*run.Spec)
		changes string
	}{
		"name and weight":     {func(s *run.Spec) { s.Corpora[0].Name, s.Corpora[0].Weight = "other", 2 }, ""},
		"endpoints":           {func(s *run.Spec) { s.Corpora[0].Score.LLM.Endpoints = []string{"http://gpu02/v1"} }, ""},
		"how it trains":       {func(s *run.Spec) { s.Train.MicroBatch, s.Train.Workdir, s.Train.CheckpointEvery = 2, "/w", 5 }, ""},
		"threshold":           {func(s *run.Spec) { s.Corpora[0].Score.Rubric.Min = 4 }, "corpus"},
		"a prompt":            {func(s *run.Spec) { s.Corpora[0].Score.Rubric.Prompt = "Judge it." }, "replies corpus"},
		"budget and patience": {func(s *run.Spec) { s.Corpora[0].Translate.LLM.Budget, s.Corpora[0].Translate.MaxFailed = 5, 1 }, ""},
		"validation":          {func(s *run.Spec) { s.Validation = 0.1 }, "corpus"},
		"a file":              {func(s *run.Spec) { s.Corpora[0].Files[0].Version = "2" }, "replies corpus"},
		"the LLM":             {func(s *run.Spec) { s.Corpora[0].Translate.LLM.Model = "other" }, "replies corpus"},
		"eod":                 {func(s *run.Spec) { s.Tokenizer.EODID = 2 }, "corpus train"},
		"where it trains":     {func(s *run.Spec) { s.Train.Nodes, s.Train.Slurm, s.Eval.Slurm = 3, new(run.Slurm), new(run.Slurm) }, ""},
		"framework":           {func(s *run.Spec) { s.Train.Training.NeMo = true }, "train"},
		"seed":                {func(s *run.Spec) { s.Train.Training.Seed = 2 }, "train"},
		"tasks":               {func(s *run.Spec) { s.Eval.Tasks = []string{"kmmlu"} }, "eval"},
	} {
		edited := spec()
		c.edit(edited)
		var changed []string
		for i, key := range keysOf(edited) {
			if key != keysOf(spec())[i] {
				kind, _, _ := strings.Cut(string(key), "/")
				changed = append(changed, kind)
			}
		}
		require.Equal(t, c.changes, strings.Join(changed, " "), name)
	}
}

// A key that changes makes users redo their work, so it must not by accident.
func TestKeysAreStable(t *testing.T) {
	require.Equal(t, []artifact.Key{
		"replies/ade6abc8459fa34ca6202adc0dd4252d3cbc6a8c",
		"corpus/43436c909c514d50309426f9cb935088eaae0a09",
		"train/1/fad8dcdb7dc97e9f5c7d423a602890d551273cbb",
		"eval/1/499454cba273b68bd83a1c2b429506c6426b7e4a",
	}, keysOf(spec()))
}

func TestParameters(t *testing.T) {
	qwen := run.Architecture{Layers: 28, Hidden: 1024, FFN: 3072, Heads: 16, KVHeads: 8, HeadDim: 128, VocabSize: 151_936}
	require.EqualValues(t, 596_049_920, qwen.Parameters())
}
