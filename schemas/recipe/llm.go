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

// Translate replaces each document by its translation.
type Translate struct {
	To string `json:"to" jsonschema:"enum=ko,enum=en"`
	// A file of instructions to use instead of nuruk's. They must ask for <translated>...</translated>.
	Prompt string `json:"prompt,omitzero"`
	// The most characters to send in one request. Default: 3000.
	PassageSize int `json:"passage_size,omitzero"`
	// The share of documents that may fail the checks before the corpus is stopped. Default: 0.5.
	MaxFailed *float64 `json:"max_failed,omitzero"`
	LLM       *LLM     `json:"llm,omitzero"`
}

// Score has a model judge each document, after any translation.
type Score struct {
	Rubric
	// The column or JSON path whose value chooses among the rubrics in when.
	By string `json:"by,omitzero"`
	// A rubric for each value of that field. Other documents take the one above.
	When map[string]Rubric `json:"when,omitzero"`
	// The share of documents that may get no readable score before the corpus is stopped. Default: 0.5.
	MaxFailed *float64 `json:"max_failed,omitzero"`
	LLM       *LLM     `json:"llm,omitzero"`
}

// A Rubric is what the judge is asked, and what is kept.
type Rubric struct {
	// edu gives 0 to 5 for educational value; news gives 1 for high quality and 0 for low. With a prompt, it is the scale alone, and edu by default.
	Name string `json:"rubric,omitzero" jsonschema:"enum=edu,enum=news"`
	// A file of instructions to use instead of nuruk's. They must ask for a last line of "Score: N", or for news "Quality: high" or "Quality: low".
	Prompt string `json:"prompt,omitzero"`
	// The lowest score that is kept. Default: 3 for edu, 1 for news.
	Min *int `json:"min,omitzero"`
}

// HighestScore returns the top of a built-in rubric's scale, which starts at 0.
func HighestScore(rubric string) int {
	if rubric == "news" {
		return 1
	}
	return 5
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

func (t *Translate) setDefaults() {
	t.PassageSize, t.MaxFailed = cmp.Or(t.PassageSize, 3000), cmp.Or(t.MaxFailed, new(0.5))
	t.LLM.setDefaults()
}

func (s *Score) setDefaults() {
	s.Rubric, s.MaxFailed = s.withDefaults(), cmp.Or(s.MaxFailed, new(0.5))
	for value, rubric := range s.When {
		s.When[value] = rubric.withDefaults()
	}
	s.LLM.setDefaults()
}

func (r Rubric) withDefaults() Rubric {
	if r.Prompt != "" {
		r.Name = cmp.Or(r.Name, "edu")
	}
	r.Min = cmp.Or(r.Min, new((HighestScore(r.Name)+1)/2))
	return r
}

// LLMFor returns the LLM of a stage, such as "corpora[1].score", and its place.
// It is the stage's own, or else the recipe's.
func (r *Recipe) LLMFor(stage string, own *LLM) (llm *LLM, place string) {
	if own != nil {
		return own, stage + ".llm"
	}
	return r.LLM, "llm"
}

func (v *validator) translate(place string, t *Translate, from string) {
	v.oneOf(place+".to", t.To, "ko", "en")
	v.require(t.To == "" || t.To != from, place+".to", "the corpus is already in %s", t.To)
	v.require(t.PassageSize >= 200, place+".passage_size", "must be at least 200")
	v.llmStage(place, t.LLM, *t.MaxFailed)
}

func (v *validator) score(place string, s *Score) {
	v.rubric(place, s.Rubric)
	v.require((s.By == "") == (len(s.When) == 0), place, "by and when go together")
	v.fieldPaths(place+".by", cmp.Or(s.By, "$"))
	for value, rubric := range s.When {
		v.rubric(place+".when."+value, rubric)
	}
	v.llmStage(place, s.LLM, *s.MaxFailed)
}

func (v *validator) rubric(place string, r Rubric) {
	v.require(r.Name == "" || r.Name == "edu" || r.Name == "news", place+".rubric", "%q is not supported; use edu or news, or give your own file as prompt", r.Name)
	v.required(place+".rubric", r.Name)
	v.require(*r.Min <= HighestScore(r.Name), place+".min", "would keep nothing: the highest %s score is %d", r.Name, HighestScore(r.Name))
}

func (v *validator) llmStage(stage string, own *LLM, maxFailed float64) {
	v.require(maxFailed <= 1, stage+".max_failed", "is a share, and must be at most 1")
	v.require(own != nil || v.LLM != nil, stage, "needs an llm, here or at the top of the recipe")
	v.llm(stage+".llm", own)
}

func (v *validator) llm(place string, llm *LLM) {
	if llm == nil {
		return
	}
	v.required(place+".model", llm.Model)
	v.require(llm.Served() || len(llm.Fallbacks) == 0, place+".fallbacks", "applies only when nuruk serves the model, with no endpoints")
	v.require(variableName.MatchString(llm.APIKeyEnv), place+".api_key_env", "must be a variable's name, not the key")
	for i, endpoint := range llm.Endpoints {
		if _, err := Endpoints(endpoint); err != nil {
			v.add(fmt.Sprintf("%s.endpoints[%d]", place, i), "%w", err)
		}
	}
}
