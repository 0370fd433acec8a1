package run

import (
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

// Asking is how a stage asks its model. Of all this, only the model's name
// decides their results.
type Asking struct {
	LLM LLM `json:"llm"`
	// Place is where the recipe gives the LLM.
	Place string `json:"place,omitzero"`
	// MaxFailed is the share of documents that may fail before the corpus is stopped.
	MaxFailed float64 `json:"max_failed"`
	// Offline lets a stored result stand although some of its documents are unanswered, since no server is up to ask.
	Offline bool `json:"offline,omitzero"`
}

// AsksAgain reports whether a corpus that is built must go through its stages again, for its unanswered documents.
func (c *Corpus) AsksAgain(built Packed) bool {
	online := func(stage Stage) bool { return !stage.Asking.Offline }
	return built.Unanswered() > 0 && slices.ContainsFunc(c.LLMStages(), online)
}

// A Stop is the decision to ask no more about a corpus, because most of its documents fail.
type Stop struct {
	Shard string `json:"shard"` // the one that showed it
	Cause string `json:"cause"`
}
