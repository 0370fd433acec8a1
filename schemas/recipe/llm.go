package recipe

import (
	"cmp"
	"fmt"
	"time"
)

// An LLM is a model behind OpenAI-compatible servers.
type LLM struct {
	// The name that the servers know. With no endpoints, a hub name or a folder that nuruk serves itself.
	Model string `json:"model"`
	// Base URLs, such as http://gpu01:30000/v1, or ranges of them, such as http://gpu[01-15]:3000[0-3]/v1.
	Endpoints Strings `json:"endpoints,omitzero"`
	// A file with more endpoints, one on each line. It may change during the run.
	EndpointsFile string `json:"endpoints_file,omitzero"`
	// Models for nuruk to serve, in order, when the first cannot be downloaded.
	Fallbacks []string `json:"fallbacks,omitzero"`
	// The most requests in flight per endpoint. nuruk finds how many are useful. Default: 1024, or 1 when nuruk serves the model.
	Concurrency int `json:"concurrency,omitzero"`
	// The environment variable that holds the API key. Default: NURUK_LLM_API_KEY.
	APIKeyEnv string `json:"api_key_env,omitzero"`
	// The longest that one request may take. Default: 30m.
	Timeout Duration `json:"timeout,omitzero"`
	// How long to wait when no server takes requests. Default: 30m.
	Wait Duration `json:"wait,omitzero"`
	// The most tokens, prompt and output together, that all runs of the recipe may spend on this model. Default: no limit.
	Budget Count `json:"budget,omitzero"`
}

// Served reports whether nuruk serves the model itself.
func (l *LLM) Served() bool { return len(l.Endpoints) == 0 && l.EndpointsFile == "" }

// Asking is the keys of every stage that asks an LLM. Such a kind embeds it in its settings.
type Asking struct {
	// The share of documents that may get no usable reply before the corpus is stopped. Default: 0.5.
	MaxFailed *float64 `json:"max_failed,omitzero" publish:"true"`
	// Default: the recipe's.
	LLM *LLM `json:"llm,omitzero"`
}

func (a *Asking) asking() *Asking { return a }

// AskingOf returns nil unless a kind's settings embed an [Asking].
func AskingOf(settings any) *Asking {
	if embeds, is := settings.(interface{ asking() *Asking }); is {
		return embeds.asking()
	}
	return nil
}

func (l *LLM) setDefaults() {
	if l == nil {
		return
	}
	if l.Served() {
		l.Concurrency = cmp.Or(l.Concurrency, 1)
	}
	l.Concurrency = cmp.Or(l.Concurrency, 1024)
	l.APIKeyEnv = cmp.Or(l.APIKeyEnv, "NURUK_LLM_API_KEY")
	l.Timeout = cmp.Or(l.Timeout, Duration(30*time.Minute))
	l.Wait = cmp.Or(l.Wait, Duration(30*time.Minute))
}

// LLMFor returns the LLM of a stage, such as "corpora[1].score", and its place.
// It is the stage's own, or else the recipe's.
func (r *Recipe) LLMFor(stage string, own *LLM) (llm *LLM, place string) {
	if own != nil {
		return own, stage + ".llm"
	}
	return r.LLM, "llm"
}

func (v *validator) asking(stage string, a *Asking) {
	a.MaxFailed = cmp.Or(a.MaxFailed, new(0.5))
	a.LLM.setDefaults()
	v.require(*a.MaxFailed <= 1, stage+".max_failed", "is a share, and must be at most 1")
	v.require(a.LLM != nil || v.LLM != nil, stage, "needs an llm, here or at the top of the recipe")
	v.llm(stage+".llm", a.LLM)
}

func (v *validator) llm(place string, llm *LLM) {
	if llm == nil {
		return
	}
	v.required(place+".model", llm.Model)
	v.require(llm.Served() || len(llm.Fallbacks) == 0, place+".fallbacks",
		"applies only when nuruk serves the model, with no endpoints")
	v.require(variableName.MatchString(llm.APIKeyEnv), place+".api_key_env", "must be a variable's name, not the key")
	for i, endpoint := range llm.Endpoints {
		if _, err := Endpoints(endpoint); err != nil {
			v.add(fmt.Sprintf("%s.endpoints[%d]", place, i), "%w", err)
		}
	}
}
