package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A StageName names a step on a corpus's route. It is the stage's kind, and score-2 for the second of a kind.
type StageName string

// The stages that are no part of a corpus's list. Curation comes before the list, and the others after it.
const (
	StageCurate        StageName = "curate"
	StageDedup         StageName = "dedup"
	StageDecontaminate StageName = "decontaminate" // follows each stage that rewrites the text, and masks it too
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
	// Files are those of the user's that the stage needs, by a name of the kind's choice. They are part of the key too.
	Files map[string]Copy `json:"files,omitzero"`
	// Runtime has the kind's settings that cannot change a result, such as a timeout. It is no part of any key.
	Runtime jsontext.Value `json:"runtime,omitzero"`

	// Asking is there if the stage asks an LLM.
	Asking *Asking `json:"asking,omitzero"`
	// Threshold is there if the stage scores. It is applied to the stored scores, so changing it scores nothing again.
	Threshold *Threshold `json:"threshold,omitzero"`
	// Sample is how many documents the LLM scores, if a student model scores the rest.
	Sample int `json:"sample,omitzero"`
	// Versions is how many texts the stage makes of each document, if that is more than one.
	Versions int `json:"versions,omitzero"`
	// Beside names the earlier stage whose input this one is given as each document's original.
	Beside StageName `json:"beside,omitzero"`
	// Annotates says that the stage may add metadata, so the source need not have the fields of later stages.
	Annotates bool `json:"annotates,omitzero"`
	// Restates says that the new text tells its source again, and may be trained on beside it.
	// It is then no copy of its source, and stays on the source's side of the validation split.
	Restates bool `json:"restates,omitzero"`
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

// Restating returns the stages that restate the corpus's documents, in order.
func (c *Corpus) Restating() []Stage {
	return slices.DeleteFunc(slices.Clone(c.Stages), func(s Stage) bool { return !s.Restates })
}

// MasksOrDecontaminates reports whether a text that a stage has rewritten must be cleaned again.
func (c *Corpus) MasksOrDecontaminates() bool {
	return c.Curate != nil && (c.Curate.Placeholders != nil || c.Curate.Benchmarks != nil)
}
