package stage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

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
			s, err := g.settings.Resolve(ctx, Entry{from, g.Place, corpus, r.Store, spec})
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
