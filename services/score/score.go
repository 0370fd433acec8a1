// Package score has a model judge each document by a rubric.
package score

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"math"
	"path/filepath"
	"slices"

	"golang.org/x/text/unicode/norm"

	"nuruk/pipeline/stage"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

//go:embed rubrics/*.txt
var rubrics embed.FS

// Kind returns the score stage.
func Kind() stage.Kind {
	return stage.Kind{
		Name: "score", Version: 1, Publishable: true,
		NewSettings: func() stage.Settings { return new(Settings) },
		OpenAsker:   stage.AskerOf[judge],
	}
}

// Settings are those of a stage in which a model judges each document.
type Settings struct {
	Rubric
	// The column or JSON path whose value chooses among the rubrics in when.
	By string `json:"by,omitzero" publish:"true"`
	// A rubric for each value of that field. Other documents take the one above.
	When map[string]Rubric `json:"when,omitzero" publish:"true"`
	// How many documents the LLM judges. A student model learns from those, and scores the rest. Default: the LLM judges all.
	Sample int `json:"sample,omitzero" publish:"true"`
	recipe.Asking
}

// A Rubric is what the judge is asked, and what is kept. Without min or keep, that is the upper half of the scale.
type Rubric struct {
	// edu gives 0 to 5 for educational value; news gives 1 for high quality and 0 for low; translation gives 0 to 5 for a translation beside its source. With a prompt, it is the form of the request and the reply, and edu by default.
	Name string `json:"rubric,omitzero" publish:"true" jsonschema:"enum=edu,enum=news,enum=translation"`
	// A file of instructions to use instead of nuruk's. They must ask for a last line of "Score: N", or for news "Quality: high" or "Quality: low".
	Prompt string `json:"prompt,omitzero"`
	// The lowest and the highest score that the prompt asks for. Default: [0, 5].
	Scale []float64 `json:"scale,omitzero"`
	recipe.Selection
}

// The built-in rubrics.
const (
	edu         = "edu"
	news        = "news"
	translation = "translation"
)

// The bounds of a sample. Fewer labels could not show that a student has learned, and more would not fit in memory.
const leastSample, largestSample = 20, 500_000

// Check implements [stage.Settings].
func (s *Settings) Check(c recipe.Checker) {
	s.check(c, "")
	c.Require((s.By == "") == (len(s.When) == 0), "", "by and when go together")
	c.FieldPath("by", s.By)
	for value, rubric := range s.When {
		rubric.check(c, keysOf(value))
		s.When[value] = rubric
	}
	if s.Sample > 0 {
		c.Require(leastSample <= s.Sample && s.Sample <= largestSample, "sample", "must be from %d to %d", leastSample, largestSample)
		c.Require(s.By == "", "sample", "trains a student for one rubric; give each rubric a corpus of its own, with select")
		c.Require(s.Name != translation, "sample",
			"trains a student that reads one text, so it cannot compare a translation with its source")
	}
}

// keysOf returns what the keys of a rubric in when begin with.
func keysOf(value string) string { return "when." + value + "." }

func (r *Rubric) check(c recipe.Checker, prefix string) {
	if r.Prompt != "" {
		r.Name = cmp.Or(r.Name, edu)
	}
	if c.Require(r.Name != "", prefix+"rubric", "is required") {
		c.Require(slices.Contains([]string{edu, news, translation}, r.Name), prefix+"rubric",
			"%q is not supported; use edu, news or translation, or give your own file as prompt", r.Name)
	}
	if r.Scale != nil {
		c.Require(r.Prompt != "" && r.Name != news, prefix+"scale", `needs a prompt of your own that asks for "Score: N"`)
		isRange := len(r.Scale) == 2 && r.Scale[0] < r.Scale[1]
		if !c.Require(isRange, prefix+"scale", "must be the lowest and the highest score, such as [0, 10]") {
			return
		}
	}
	c.Selection(prefix, r.Selection)
	lowest, highest := r.form().Bounds()
	switch middle := (lowest + highest) / 2; {
	case r.Min != nil:
		c.Require(*r.Min <= highest, prefix+"min", "would keep nothing: the highest %s score is %g", r.Name, highest)
	case r.Keep != nil:
	case r.Scale != nil:
		r.Min = &middle
	default:
		r.Min = new(math.Ceil(middle))
	}
}

// form returns the part of the resolved rubric that says how to read a reply.
func (r *Rubric) form() run.Rubric {
	rubric := run.Rubric{Name: r.Name, Scale: r.Name}
	copy(rubric.Range[:], r.Scale)
	return rubric
}

// Resolve implements [stage.Settings].
func (s *Settings) Resolve(_ context.Context, e stage.Entry) (run.Stage, error) {
	usual, err := s.resolve(e, "")
	threshold := &run.Threshold{By: s.By, Rubrics: map[string]run.Rubric{"": usual}}
	compares := s.Name == translation
	for value, given := range s.When {
		rubric, rubricErr := given.resolve(e, keysOf(value))
		threshold.Rubrics[norm.NFC.String(value)] = rubric
		compares, err = compares || given.Name == translation, errors.Join(err, rubricErr)
	}
	resolved := run.Stage{Settings: run.SettingsOf(judge(threshold.WithoutSelection())), Threshold: threshold, Sample: s.Sample}
	if s.By != "" {
		resolved.Fields = []string{s.By}
	}
	if compares {
		resolved.Beside = lastTranslation(e.Corpus)
	}
	return resolved, err
}

// lastTranslation names the last stage that changes the language, or returns "".
func lastTranslation(c *run.Corpus) (name run.StageName) {
	for _, s := range c.Stages {
		if s.Language != "" {
			name = s.Name
		}
	}
	return name
}

func (r *Rubric) resolve(e stage.Entry, prefix string) (run.Rubric, error) {
	rubric := r.form().With(r.Selection)
	if r.Name == translation && lastTranslation(e.Corpus) == "" {
		return rubric, e.Problemf(prefix+"rubric", "judges a translation beside its source, so a translate stage must come before it")
	}
	if r.Prompt == "" {
		builtIn, err := rubrics.ReadFile("rubrics/" + r.Name + ".txt")
		rubric.Prompt = string(builtIn)
		return rubric, err
	}
	form := "Score"
	if r.Name == news {
		form = "Quality"
	}
	prompt, err := e.Prompt(prefix+"prompt", r.Prompt, form)
	rubric.Name, rubric.Prompt = filepath.Base(r.Prompt), prompt
	return rubric, err
}
