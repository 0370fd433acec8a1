package run

import (
	"maps"
	"slices"

	"nuruk/schemas/recipe"
)

// An LLM is a model and where to reach it. Its fields are those of the recipe's
// llm, with ranges spelled out and paths absolute.
type LLM struct {
	Model         string          `json:"model"`
	Endpoints     []string        `json:"endpoints,omitzero"`
	EndpointsFile string          `json:"endpoints_file,omitzero"`
	Concurrency   int             `json:"concurrency"`
	APIKeyEnv     string          `json:"api_key_env"`
	Timeout       recipe.Duration `json:"timeout_ns"`
	Wait          recipe.Duration `json:"wait_ns"`
	Budget        int64           `json:"budget,omitzero"`
}

// Served reports whether workers serve the model themselves.
func (l LLM) Served() bool { return len(l.Endpoints) == 0 && l.EndpointsFile == "" }

// Asking is what translate and score share. Of all this, only the model's name
// decides their results.
type Asking struct {
	LLM LLM `json:"llm"`
	// MaxFailed is the share of documents that may fail before the corpus is stopped.
	MaxFailed float64 `json:"max_failed"`
	// Offline lets a stored result stand although some of its documents are unanswered, since no server is up to ask.
	Offline bool `json:"offline,omitzero"`
}

// Translate holds the settings of the translate stage.
type Translate struct {
	Asking
	To          string `json:"to"`
	Prompt      string `json:"prompt"`
	PassageSize int    `json:"passage_size"`
}

// Score holds the settings of the score stage. A document takes the rubric in
// When for the value of its field By, or else Rubric.
type Score struct {
	Asking
	Rubric Rubric            `json:"rubric"`
	By     string            `json:"by,omitzero"`
	When   map[string]Rubric `json:"when,omitzero"`
}

// A Rubric is what the judge is asked, and the lowest score that is kept.
type Rubric struct {
	Name   string `json:"name"`  // a built-in one's, or the prompt file's
	Scale  string `json:"scale"` // the built-in rubric whose replies look the same
	Prompt string `json:"prompt"`
	Min    int    `json:"min"`
}

// Rubrics returns them all by the value that chooses each, which is empty for the default.
func (s *Score) Rubrics() map[string]Rubric {
	all := map[string]Rubric{"": s.Rubric}
	maps.Copy(all, s.When)
	return all
}

// Asking returns the settings of one of the corpus's stages, or nil if it asks no model.
func (c *Corpus) Asking(stage Stage) *Asking {
	switch {
	case stage == StageTranslate && c.Translate != nil:
		return &c.Translate.Asking
	case stage == StageScore && c.Score != nil:
		return &c.Score.Asking
	}
	return nil
}

// LLMStages returns the stages of the corpus that ask a model, in order.
func (c *Corpus) LLMStages() []Stage {
	return slices.DeleteFunc(c.Route(), func(stage Stage) bool { return c.Asking(stage) == nil })
}

// AsksAgain reports whether a corpus that is built must go through its stages again, for its unanswered documents.
func (c *Corpus) AsksAgain(built Packed) bool {
	online := func(stage Stage) bool { return !c.Asking(stage).Offline }
	return built.Unanswered() > 0 && slices.ContainsFunc(c.LLMStages(), online)
}

// A Stop is the decision to ask no more about a corpus, because most of its documents fail.
type Stop struct {
	Shard string `json:"shard"` // the one that showed it
	Cause string `json:"cause"`
}
