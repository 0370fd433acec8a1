package run

import (
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/artifact"
)

// This file upgrades what was stored in format 1, as it is read. That format had
// fields for translate and score where format 2 has lists of stages.

// UnmarshalJSONFrom refuses a key that it does not know, so that an older build never ignores part of a newer spec.
func (s *Spec) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Spec
	return json.UnmarshalDecode(decoder, (*plain)(s), json.RejectUnknownMembers(true))
}

// UnmarshalJSONFrom reads either format.
func (c *Corpus) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Corpus
	var stored struct {
		plain
		Translate *translate1 `json:"translate"`
		Score     *score1     `json:"score"`
	}
	if err := json.UnmarshalDecode(decoder, &stored); err != nil {
		return err
	}
	*c = Corpus(stored.plain)
	if stored.Translate != nil {
		c.Stages = append(c.Stages, stored.Translate.upgrade())
	}
	if stored.Score != nil {
		c.Stages = append(c.Stages, stored.Score.upgrade())
	}
	return nil
}

type translate1 struct {
	Asking
	To          string `json:"to"`
	Prompt      string `json:"prompt"`
	PassageSize int    `json:"passage_size"`
}

func (t *translate1) upgrade() Stage {
	settings := SettingsOf(map[string]any{"to": t.To, "prompt": t.Prompt, "passage_size": t.PassageSize})
	return Stage{Name: "translate", Version: 1, Settings: settings, Asking: &t.Asking, Rewrites: true, Language: t.To}
}

type score1 struct {
	Asking
	Rubric Rubric            `json:"rubric"`
	By     string            `json:"by"`
	When   map[string]Rubric `json:"when"`
}

func (s *score1) upgrade() Stage {
	threshold := &Threshold{By: s.By, Rubrics: map[string]Rubric{"": s.Rubric}}
	maps.Copy(threshold.Rubrics, s.When)
	settings := SettingsOf(map[string]any{"by": s.By, "rubrics": threshold.WithoutSelection().Rubrics})
	return Stage{Name: "score", Version: 1, Settings: settings, Asking: &s.Asking, Threshold: threshold}
}

// UnmarshalJSONFrom reads either format.
func (t *Trail) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Trail
	var stored struct {
		plain
		Sources    artifact.Blob `json:"sources"`
		Translated artifact.Blob `json:"translated"`
		Judged     artifact.Blob `json:"judged"`
		Scores     artifact.Blob `json:"scores"`
	}
	if err := json.UnmarshalDecode(decoder, &stored); err != nil {
		return err
	}
	*t = Trail(stored.plain)
	for _, step := range []TrailStep{
		{Stage: "translate", Input: stored.Sources, Rewrites: true},
		{Stage: StageDecontaminate, Input: stored.Translated},
		{Stage: "score", Input: stored.Judged, Scores: stored.Scores},
	} {
		if step.Input.Size > 0 {
			t.Steps = append(t.Steps, step)
		}
	}
	return nil
}

// BuiltWith returns the versions of the built-in stages that the run's dataset was built with.
func (s *Spec) BuiltWith() []string {
	if s.Versions != nil {
		return s.Versions
	}
	return []string{"ingest/1", "questions/1", "clean/1", "sign/1", "group/1", "dedup/1", "keep/1", "tokenize/1", "pack/2"}
}
