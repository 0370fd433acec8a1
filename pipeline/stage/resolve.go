package stage

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// An Entry describes a stage's position in a recipe.
type Entry struct {
	Recipe *recipe.Recipe
	Place  string
	// Language is that of the text which reaches the stage, or "" if the recipe does not say.
	Language string
}

// Problemf returns a [*recipe.Problem] at one of the stage's keys.
func (e Entry) Problemf(key, format string, args ...any) error {
	return e.Recipe.Problemf(e.Place+"."+key, format, args...)
}

// Prompt returns the instructions in the user's file, which a key names. They must ask for a form of reply.
func (e Entry) Prompt(key, file, form string) (string, error) {
	data, err := os.ReadFile(e.Recipe.Path(file))
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	switch {
	case err != nil:
		return "", e.Problemf(key, "%w", err)
	case !utf8.ValidString(text):
		return "", e.Problemf(key, "%s is not UTF-8", file)
	case !strings.Contains(strings.ToLower(text), strings.ToLower(form)):
		return "", e.Problemf(key, "%s never mentions %q, so nuruk could read none of the replies", file, form)
	}
	return text, nil
}

// A given is a stage as the recipe gives it, with its kind and its decoded settings.
type given struct {
	recipe.Stage
	kind     Kind
	settings Settings
}

// decodeAll returns the stages of each corpus, and every mistake in them.
func (all Kinds) decodeAll(r *recipe.Recipe) ([][]given, error) {
	lists := make([][]given, len(r.Corpora))
	var problems []error
	for i := range r.Corpora {
		for _, s := range r.StagesOf(i) {
			kind, known := all.named(s.Kind)
			switch {
			case !known:
				problems = append(problems, r.Problemf(s.Place, "is not a kind of stage; use %s", strings.Join(all.Names(), " or ")))
			case s.FromPublisher && !kind.Publishable:
				problems = append(problems, r.Problemf(s.Place, "is not a stage that a published corpus may have"))
			default:
				settings := kind.NewSettings()
				problems = append(problems, r.DecodeStage(s, settings, settings.Check))
				lists[i] = append(lists[i], given{s, kind, settings})
			}
		}
	}
	return lists, errors.Join(problems...)
}

// Check refuses a recipe for the mistakes in its stages. It needs no server, and reads no file.
func (all Kinds) Check(r *recipe.Recipe) error {
	_, err := all.decodeAll(r)
	return err
}

// LLMs returns the recipe's own, if it has one, and those of its stages.
func (all Kinds) LLMs(r *recipe.Recipe) ([]*recipe.LLM, error) {
	lists, err := all.decodeAll(r)
	llms := []*recipe.LLM{r.LLM}
	for _, g := range slices.Concat(lists...) {
		if asks := recipe.AskingOf(g.settings); asks != nil {
			llms = append(llms, asks.LLM)
		}
	}
	return slices.DeleteFunc(llms, func(l *recipe.LLM) bool { return l == nil }), err
}

// Prepare gives each corpus of the spec its stages.
func (r *Runner) Prepare(ctx context.Context, from *recipe.Recipe, spec *run.Spec) error {
	lists, err := r.Kinds.decodeAll(from)
	if err != nil {
		return err
	}
	var problems []error
	chosen := map[string]run.LLM{} // by place
	for i, list := range lists {
		corpus, counts := &spec.Corpora[i], map[string]int{}
		for _, g := range list {
			s, err := g.settings.Resolve(Entry{from, g.Place, corpus.FinalLanguage()})
			problems = append(problems, err)
			counts[g.Kind]++
			s.Name, s.Version = run.NameOf(g.Kind, counts[g.Kind]), g.kind.Version
			s.WholeCorpus, s.Service = g.kind.OpenCorpus != nil, g.kind.Service
			if asks := recipe.AskingOf(g.settings); asks != nil {
				model, place := from.LLMFor(g.Place, asks.LLM)
				if _, done := chosen[place]; !done {
					chosen[place], err = r.Fleet.Choose(ctx, from, place, model)
					problems = append(problems, err)
				}
				s.Asking = &run.Asking{LLM: chosen[place], Place: place, MaxFailed: *asks.MaxFailed}
			}
			corpus.Stages = append(corpus.Stages, s)
		}
	}
	return errors.Join(problems...)
}
