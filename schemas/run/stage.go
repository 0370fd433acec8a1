package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"nuruk/schemas/shard"
)

// A StageName names a step on a corpus's route. It is the stage's kind, and score-2 for the second of a kind.
type StageName string

// The stages that are no part of a corpus's list. Curation comes before the list, and the others after it.
const (
	StageCurate        StageName = "curate"
	StageDedup         StageName = "dedup"
	StageDecontaminate StageName = "decontaminate" // follows each stage that rewrites the text
	StageTokenize      StageName = "tokenize"
	StagePack          StageName = "pack"
)

// NameOf returns the name of the nth stage of a kind, counted from 1.
func NameOf(kind string, n int) StageName {
	if n == 1 {
		return StageName(kind)
	}
	return StageName(fmt.Sprintf("%s-%d", kind, n))
}

// Kind returns the name without its number.
func (n StageName) Kind() string {
	kind, _, _ := strings.Cut(string(n), "-")
	return kind
}

// A Stage is one entry of a corpus's list, with everything looked up.
type Stage struct {
	Name    StageName `json:"name"`
	Version int       `json:"version"`
	// Settings are the kind's own. All of them are part of the key of its results.
	Settings jsontext.Value `json:"settings"`

	// Asking is there if the stage asks an LLM.
	Asking *Asking `json:"asking,omitzero"`
	// Threshold is there if the stage scores. It is applied to the stored scores, so changing it scores nothing again.
	Threshold *Threshold `json:"threshold,omitzero"`
	// Fields are those of the source that the stage needs with each document.
	Fields []string `json:"fields,omitzero"`
	// Rewrites says that the stage replaces the text, and Language that it does so in another language.
	Rewrites bool   `json:"rewrites,omitzero"`
	Language string `json:"language,omitzero"`
	// WholeCorpus says that the stage waits at a [Barrier] for all the shards of its corpus.
	WholeCorpus bool `json:"whole_corpus,omitzero"`
	// Service runs the stage, if that is not the service of its kind's name.
	Service string `json:"service,omitzero"`
}

// A Barrier is a point on a route where each shard waits for the rest of its corpus.
type Barrier struct {
	Stage StageName `json:"stage"`
	// How many of the stage's barriers come before this one.
	Pass int `json:"pass"`
}

func (b Barrier) String() string { return fmt.Sprintf("%s.%d", b.Stage, b.Pass) }

// SettingsOf encodes a kind's settings, which must be plain values.
func SettingsOf(settings any) jsontext.Value {
	encoded, err := json.Marshal(settings, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprint("the settings of a stage: ", err))
	}
	return encoded
}

// A Threshold says which scores are kept. A document takes the rubric for the value of its field By, or else that for "".
type Threshold struct {
	By      string            `json:"by,omitzero"`
	Rubrics map[string]Rubric `json:"rubrics"`
}

// RubricFor returns that of a document.
func (t Threshold) RubricFor(doc shard.Ref) Rubric {
	if rubric, ok := t.Rubrics[category(doc, t.By)]; ok {
		return rubric
	}
	return t.Rubrics[""]
}

func category(doc shard.Ref, field string) string { return norm.NFC.String(doc.Metadata.Value(field)) }

// WithoutMins returns the part of the threshold that decides the scores themselves.
func (t Threshold) WithoutMins() Threshold {
	t.Rubrics = maps.Clone(t.Rubrics)
	for value, rubric := range t.Rubrics {
		rubric.Min = 0
		t.Rubrics[value] = rubric
	}
	return t
}

// A Rubric is what documents are scored by, and the lowest score that is kept.
type Rubric struct {
	Name   string `json:"name"`  // a built-in one's, or the prompt file's
	Scale  string `json:"scale"` // the built-in rubric whose replies look the same
	Prompt string `json:"prompt"`
	Min    int    `json:"min"`
}

// Highest returns the top of the rubric's scale, which starts at 0.
func (r Rubric) Highest() int {
	if r.Scale == "news" {
		return 1
	}
	return 5
}

// Stage returns the one of that name in the corpus's list, or nil.
func (c *Corpus) Stage(name StageName) *Stage {
	if i := slices.IndexFunc(c.Stages, func(s Stage) bool { return s.Name == name }); i >= 0 {
		return &c.Stages[i]
	}
	return nil
}

// LLMStages returns those that ask a model, in order.
func (c *Corpus) LLMStages() []Stage {
	return slices.DeleteFunc(slices.Clone(c.Stages), func(s Stage) bool { return s.Asking == nil })
}

// TranslatedTo returns the last language that a stage puts the corpus into, or "" if none does.
func (c *Corpus) TranslatedTo() (language string) {
	for _, stage := range c.Stages {
		language = cmp.Or(stage.Language, language)
	}
	return language
}
