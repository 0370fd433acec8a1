// Package score has a model judge each document by a rubric.
package score

import (
	"cmp"
	"embed"
	"errors"
	"path/filepath"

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
	recipe.Asking
}

// A Rubric is what the judge is asked, and what is kept.
type Rubric struct {
	// edu gives 0 to 5 for educational value; news gives 1 for high quality and 0 for low. With a prompt, it is the scale alone, and edu by default.
	Name string `json:"rubric,omitzero" publish:"true" jsonschema:"enum=edu,enum=news"`
	// A file of instructions to use instead of nuruk's. They must ask for a last line of "Score: N", or for news "Quality: high" or "Quality: low".
	Prompt string `json:"prompt,omitzero"`
	// The lowest score that is kept. Default: 3 for edu, 1 for news.
	Min *int `json:"min,omitzero" publish:"true"`
}

// Check implements [stage.Settings].
func (s *Settings) Check(c recipe.Checker) {
	s.check(c, "")
	c.Require((s.By == "") == (len(s.When) == 0), "", "by and when go together")
	c.FieldPath("by", s.By)
	for value, rubric := range s.When {
		rubric.check(c, keysOf(value))
		s.When[value] = rubric
	}
}

// keysOf returns what the keys of a rubric in when begin with.
func keysOf(value string) string { return "when." + value + "." }

func (r *Rubric) check(c recipe.Checker, prefix string) {
	if r.Prompt != "" {
		r.Name = cmp.Or(r.Name, "edu")
	}
	highest := run.Rubric{Scale: r.Name}.Highest()
	r.Min = cmp.Or(r.Min, new((highest+1)/2))
	if c.Require(r.Name != "", prefix+"rubric", "is required") {
		c.Require(r.Name == "edu" || r.Name == "news", prefix+"rubric",
			"%q is not supported; use edu or news, or give your own file as prompt", r.Name)
	}
	c.Require(*r.Min <= highest, prefix+"min", "would keep nothing: the highest %s score is %d", r.Name, highest)
}

// Resolve implements [stage.Settings].
func (s *Settings) Resolve(e stage.Entry) (run.Stage, error) {
	usual, err := s.resolve(e, "")
	threshold := &run.Threshold{By: s.By, Rubrics: map[string]run.Rubric{"": usual}}
	for value, given := range s.When {
		rubric, rubricErr := given.resolve(e, keysOf(value))
		threshold.Rubrics[norm.NFC.String(value)] = rubric
		err = errors.Join(err, rubricErr)
	}
	resolved := run.Stage{Settings: run.SettingsOf(judge(threshold.WithoutMins())), Threshold: threshold}
	if s.By != "" {
		resolved.Fields = []string{s.By}
	}
	return resolved, err
}

func (r *Rubric) resolve(e stage.Entry, prefix string) (run.Rubric, error) {
	rubric := run.Rubric{Name: r.Name, Scale: r.Name, Min: *r.Min}
	if r.Prompt == "" {
		builtIn, err := rubrics.ReadFile("rubrics/" + r.Name + ".txt")
		rubric.Prompt = string(builtIn)
		return rubric, err
	}
	form := "Score"
	if r.Name == "news" {
		form = "Quality"
	}
	prompt, err := e.Prompt(prefix+"prompt", r.Prompt, form)
	rubric.Name, rubric.Prompt = filepath.Base(r.Prompt), prompt
	return rubric, err
}
