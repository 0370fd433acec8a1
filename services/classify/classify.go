// Package classify is the kind of stage that scores each document with a fastText model.
package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"nuruk/infra/fasttext"
	"nuruk/infra/human"
	"nuruk/infra/store"
	"nuruk/pipeline/stage"
	"nuruk/pipeline/worker"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// Kind returns the classify stage.
func Kind() stage.Kind {
	return stage.Kind{Name: "classify", Version: 1, NewSettings: func() stage.Settings { return new(Settings) }, Open: open}
}

// Settings are those of a stage in which a fastText model scores each document. Without min or keep, it drops none.
type Settings struct {
	// The path or URL of a .bin or .ftz file.
	Model string `json:"model"`
	// The label whose probability is the score, with or without __label__.
	Label string `json:"label"`
	recipe.Selection
}

// Check implements [stage.Settings].
func (s *Settings) Check(c recipe.Checker) {
	c.Require(s.Model != "", "model", "is required")
	c.Require(s.Label != "", "label", "is required")
	c.Require(s.Min == nil || 0 <= *s.Min && *s.Min <= 1, "min", "is a probability, and must be from 0 to 1")
	c.Selection("", s.Selection)
}

const modelFile = "model"

// Resolve implements [stage.Settings]. It reads the whole model, so that a bad one is refused before any work.
func (s *Settings) Resolve(ctx context.Context, e stage.Entry) (run.Stage, error) {
	file, err := e.Upload(ctx, "model", s.Model)
	if err != nil {
		return run.Stage{}, err
	}
	model, err := load(ctx, e.Store, file)
	if err != nil {
		return run.Stage{}, e.Problemf("model", "%s: %w", run.Redact(s.Model), err)
	}
	labels, label := shortLabels(model), short(s.Label)
	if !slices.Contains(labels, label) {
		known := human.Start(strings.Join(labels, ", "), 800)
		return run.Stage{}, e.Problemf("label", "the model has no label %q, only %s", label, known)
	}
	return run.Stage{
		Settings:  run.SettingsOf(classifier{Label: label}),
		Files:     map[string]run.Copy{modelFile: file},
		Threshold: run.ThresholdOf(run.Rubric{Name: label, Range: [2]float64{0, 1}}.With(s.Selection)),
	}, nil
}

func short(label string) string { return strings.TrimPrefix(label, fasttext.LabelPrefix) }

func shortLabels(model *fasttext.Model) (labels []string) {
	for _, label := range model.LabelNames() {
		labels = append(labels, short(label))
	}
	return labels
}

func load(ctx context.Context, s *store.Store, file run.Copy) (*fasttext.Model, error) {
	content := s.Stream(ctx, file...)
	defer content.Close()
	model, err := fasttext.Read(content, file.Size())
	if errors.Is(err, fasttext.ErrFormat) { // the store tells of a damaged copy only at its end
		_, storeErr := io.Copy(io.Discard, content)
		return nil, cmp.Or(storeErr, err)
	}
	return model, err
}

// A classifier is the stage's resolved settings, and its model.
type classifier struct {
	Label string `json:"label"`

	model *fasttext.Model
}

func open(ctx context.Context, s *store.Store, resolved run.Stage) (stage.Processor, error) {
	c, err := stage.Decode[classifier](resolved.Settings)
	if err == nil {
		c.model, err = load(ctx, s, resolved.Files[modelFile])
	}
	return c, err
}

// Process implements [stage.Processor].
func (c classifier) Process(ctx context.Context, docs []shard.Document) ([]shard.Verdict, error) {
	label := slices.Index(shortLabels(c.model), c.Label)
	verdicts := make([]shard.Verdict, len(docs))
	for i := 0; i < len(docs) && ctx.Err() == nil; i++ {
		// A float32 that is simply widened would show nine digits that mean nothing.
		probability, _ := strconv.ParseFloat(fmt.Sprint(c.model.Probability(docs[i].Text, label)), 64)
		if math.IsNaN(probability) {
			return nil, worker.Permanent(
				fmt.Errorf("the model gives %s no probability, since its weights are not all numbers", docs[i].Ref))
		}
		verdicts[i].Score = shard.ScoreOf(docs[i], c.Label, probability)
	}
	return verdicts, ctx.Err()
}
