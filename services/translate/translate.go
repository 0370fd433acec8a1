// Package translate replaces each document by its translation, or drops it with
// the reason and the model's reply.
package translate

import (
	"cmp"
	"context"
	"embed"

	"nuruk/pipeline/prose"
	"nuruk/pipeline/stage"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

//go:embed prompts/*.txt
var prompts embed.FS

// Kind returns the translate stage.
func Kind() stage.Kind {
	return stage.Kind{
		Name: "translate", Version: 1, Publishable: true,
		NewSettings: func() stage.Settings { return new(Settings) },
		OpenAsker:   stage.AskerOf[translator],
	}
}

// Settings are those of a stage in which a model translates each document.
type Settings struct {
	To string `json:"to" publish:"true" jsonschema:"enum=ko,enum=en"`
	// A file of instructions to use instead of nuruk's. They must ask for <translated>...</translated>.
	Prompt string `json:"prompt,omitzero"`
	// The most characters to send in one request. Default: 3000.
	PassageSize int `json:"passage_size,omitzero" publish:"true"`
	recipe.Asking
}

// Check implements [stage.Settings].
func (s *Settings) Check(c recipe.Checker) {
	s.PassageSize = cmp.Or(s.PassageSize, 3000)
	c.OneOf("to", s.To, "ko", "en")
	c.Require(s.PassageSize >= prose.LeastPassage, "passage_size", "must be at least %d", prose.LeastPassage)
}

// Resolve implements [stage.Settings].
func (s *Settings) Resolve(_ context.Context, e stage.Entry) (run.Stage, error) {
	if s.To == e.Language() {
		return run.Stage{}, e.Problemf("to", "the corpus is already in %s", s.To)
	}
	builtIn, err := prompts.ReadFile("prompts/" + s.To + ".txt")
	prompt := string(builtIn)
	if s.Prompt != "" {
		prompt, err = e.Prompt("prompt", s.Prompt, "<translated>")
	}
	return run.Stage{Settings: run.SettingsOf(translator{s.To, prompt, s.PassageSize}), Rewrites: true, Language: s.To}, err
}
