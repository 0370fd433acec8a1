// Package rewrite is the kind of stage in which an LLM writes each document anew.
package rewrite

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"strings"

	"nuruk/infra/disk"
	"nuruk/pipeline/prose"
	"nuruk/pipeline/stage"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// prompts has a folder for each built-in style, with a file for each language.
//
//go:embed prompts
var prompts embed.FS

const name = "rewrite"

// The languages that have built-in prompts, and checks.
const korean, english = "ko", "en"

// Kind returns the rewrite stage.
func Kind() stage.Kind {
	return stage.Kind{
		Name: name, Version: 1,
		NewSettings: func() stage.Settings { return new(Settings) },
		OpenAsker:   stage.AskerOf[rewriter],
	}
}

// Settings are those of a stage in which a model rewrites each document.
type Settings struct {
	// encyclopedia, faq, tutorial or word_problem, or a file of instructions whose whole reply is the new text.
	Prompt string `json:"prompt"`
	// How many texts to make of each document. Default: 1.
	Versions int `json:"versions,omitzero"`
	// Default: 0.7.
	Temperature *float64 `json:"temperature,omitzero"`
	// The language of the new text. Default: that of the old.
	Language string `json:"language,omitzero" jsonschema:"enum=ko,enum=en"`
	// The most characters to send in one request. Default: 3000.
	PassageSize int `json:"passage_size,omitzero"`
	recipe.Asking
}

// mostVersions bounds a shard in memory, which has them all.
const mostVersions = 16

// Check implements [stage.Settings].
func (s *Settings) Check(c recipe.Checker) {
	s.Temperature, s.PassageSize = cmp.Or(s.Temperature, new(0.7)), cmp.Or(s.PassageSize, 3000)
	c.Require(s.Prompt != "", "prompt", "is required: %s, or a file", strings.Join(styles(), ", "))
	c.Require(s.Versions <= mostVersions, "versions", "must be at most %d", mostVersions)
	c.Require(*s.Temperature <= 2, "temperature", "must be at most 2")
	c.Require(*s.Temperature > 0 || s.Versions <= 1, "temperature", "must be above 0, or the versions would all be the same")
	c.Require(s.PassageSize >= prose.LeastPassage, "passage_size", "must be at least %d", prose.LeastPassage)
	if s.Language != "" {
		c.OneOf("language", s.Language, korean, english)
	}
}

func styles() (names []string) {
	folders, _ := prompts.ReadDir("prompts") // it is embedded
	for _, folder := range folders {
		names = append(names, folder.Name())
	}
	return names
}

// Resolve implements [stage.Settings].
func (s *Settings) Resolve(_ context.Context, e stage.Entry) (run.Stage, error) {
	r := rewriter{Language: cmp.Or(s.Language, e.Language()), Temperature: *s.Temperature, PassageSize: s.PassageSize}
	resolved := run.Stage{Rewrites: true, Restates: true}
	if s.Versions > 1 {
		resolved.Versions, r.Versioned = s.Versions, true
	}
	if r.Language != e.Language() {
		resolved.Language = r.Language
	}
	err := s.readPrompts(e, &r)
	resolved.Settings = run.SettingsOf(r)
	return resolved, err
}

func (s *Settings) readPrompts(e stage.Entry, r *rewriter) (err error) {
	if !slices.Contains(styles(), s.Prompt) {
		if !disk.Exists(e.Recipe.Path(s.Prompt)) {
			return e.Problemf("prompt", "%s is no file, nor one of %s", s.Prompt, strings.Join(styles(), ", "))
		}
		r.Prompt, err = e.Prompt("prompt", s.Prompt, "")
		return err
	}
	r.BuiltIn = map[string]string{}
	for _, language := range []string{korean, english} {
		if language == cmp.Or(r.Language, language) {
			prompt, _ := prompts.ReadFile("prompts/" + s.Prompt + "/" + language + ".txt") // each style has both
			r.BuiltIn[language] = string(prompt)
		}
	}
	if len(r.BuiltIn) == 0 {
		return e.Problemf("prompt", "is written for ko and en, and the corpus is in %s; give a file of your own", r.Language)
	}
	return nil
}
