package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// StageSettings are a stage's keys as they are written. Only its kind knows what they mean.
type StageSettings struct{ node *yaml.Node }

// A Stage is an entry of a corpus's list.
type Stage struct {
	Kind  string
	Place string // such as corpora[1].stages[0].score

	settings StageSettings
	// FromPublisher says that a publisher asked for the stage, and not the owner of the recipe.
	FromPublisher bool
}

// StagesOf returns the list of corpus i, in whichever form it is given.
func (r *Recipe) StagesOf(i int) (stages []Stage) {
	c := r.Corpora[i]
	add := func(kind, key string, settings *StageSettings) {
		if settings != nil {
			stages = append(stages, Stage{kind, CorpusPlace(i, key), *settings, c.Root != ""})
		}
	}
	if r.Curate != nil && r.Curate.RepeatedLines != nil && !slices.Contains(c.Exempt, RepeatedLines) {
		most := &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(*r.Curate.RepeatedLines)}
		stages = append(stages, Stage{Kind: RepeatedLines, Place: "curate.repeated_lines", settings: StageSettings{most}})
	}
	add("translate", "translate", c.Translate)
	add("score", "score", c.Score)
	for n, entry := range c.Stages {
		for kind, settings := range entry {
			add(kind, fmt.Sprintf("stages[%d].%s", n, kind), &settings)
		}
	}
	return stages
}

// DecodeStage fills in a pointer to a kind's settings, and calls check if they could be read.
// The error joins a [*Problem] for each mistake.
func (r *Recipe) DecodeStage(stage Stage, settings any, check func(Checker)) error {
	v := &validator{Recipe: r, fromPublisher: stage.FromPublisher}
	v.decode(stage.settings.node, reflect.ValueOf(settings).Elem(), stage.Place)
	if len(v.problems) > 0 {
		return errors.Join(v.problems...)
	}
	check(Checker{v, stage.Place})
	if asking := AskingOf(settings); asking != nil {
		v.asking(stage.Place, asking)
	}
	return errors.Join(v.problems...)
}

// A Checker gathers the mistakes in a stage's settings. Its keys are relative to the stage, and "" is the stage itself.
type Checker struct {
	v     *validator
	place string
}

func (c Checker) at(key string) string { return strings.TrimSuffix(c.place+"."+key, ".") }

// Require reports a mistake unless ok, and returns ok.
func (c Checker) Require(ok bool, key, format string, args ...any) bool {
	return c.v.require(ok, c.at(key), format, args...)
}

// OneOf requires a value, which must be among those allowed.
func (c Checker) OneOf(key, value string, allowed ...string) { c.v.oneOf(c.at(key), value, allowed...) }

// FieldPath requires a column or a JSON path, if a value is given.
func (c Checker) FieldPath(key, value string) { c.v.fieldPaths(c.at(key), cmp.Or(value, "$")) }

// Selection is the keys of every stage that scores. Such a kind embeds it in its settings.
type Selection struct {
	// The lowest score that is kept.
	Min *float64 `json:"min,omitzero" publish:"true"`
	// In place of min: the share of the corpus's text to keep, from the highest score down.
	Keep *float64 `json:"keep,omitzero" publish:"true"`
}

// Given reports whether the recipe has either key.
func (s Selection) Given() bool { return s.Min != nil || s.Keep != nil }

// Selection checks one whose keys begin with a prefix.
func (c Checker) Selection(prefix string, s Selection) {
	c.Require(s.Min == nil || s.Keep == nil, prefix+"keep", "cannot be given beside min")
	c.Require(s.Keep == nil || *s.Keep > 0 && *s.Keep <= 1, prefix+"keep", "is a share, and must be above 0 and at most 1")
}
