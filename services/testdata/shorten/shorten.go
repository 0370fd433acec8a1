// Package shorten is a kind of stage that exists for the tests. It keeps the first words of each document.
package shorten

import (
	"context"
	"strings"
	"sync/atomic"

	"nuruk/pipeline/stage"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// Processed counts the shards that this process has shortened.
var Processed atomic.Int64

// Kind returns the shorten stage.
func Kind() stage.Kind {
	return stage.Kind{
		Name:        "shorten",
		Version:     1,
		NewSettings: func() stage.Settings { return new(settings) },
		Open:        stage.ProcessorOf[settings],
	}
}

type settings struct {
	Words int `json:"words"`
}

func (s *settings) Check(c recipe.Checker) { c.Require(s.Words > 0, "words", "must be at least 1") }

func (s *settings) Resolve(context.Context, stage.Entry) (run.Stage, error) {
	return run.Stage{Settings: run.SettingsOf(s), Rewrites: true}, nil
}

func (s settings) Process(_ context.Context, docs []shard.Document) ([]shard.Verdict, error) {
	Processed.Add(1)
	verdicts := make([]shard.Verdict, len(docs))
	for i, doc := range docs {
		if words := strings.Fields(doc.Text); len(words) < s.Words {
			verdicts[i].Drop = shard.Drop{Ref: doc.Ref, Reason: "few_words"}
		} else {
			verdicts[i].Keep = shard.Document{Ref: doc.Ref, Text: strings.Join(words[:s.Words], " ")}
		}
	}
	return verdicts, nil
}
