package llm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"nuruk/internal/infra/hub"
	"nuruk/internal/infra/python"
	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/recipe"
	"nuruk/internal/schemas/run"
)

// Prepare chooses the model of each translate and score in the spec, which must
// be otherwise complete, and refuses one that cannot be reached. Servers are
// not needed, and not probed, for a corpus whose replies are all stored.
func (f *Fleet) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	chosen, needed := map[string]run.LLM{}, map[string]bool{} // by place
	for i, given := range r.Corpora {
		corpus := &spec.Corpora[i]
		var places []string
		choose := func(stage string, own *recipe.LLM) (llm run.LLM, err error) {
			settings, place := r.LLMFor(recipe.CorpusPlace(i, stage), own)
			if _, done := chosen[place]; !done {
				chosen[place], err = f.choose(ctx, r, place, settings)
			}
			places = append(places, place)
			return chosen[place], err
		}
		var err error
		if given.Translate != nil {
			corpus.Translate.LLM, err = choose("translate", given.Translate.LLM)
		}
		if given.Score != nil && err == nil {
			corpus.Score.LLM, err = choose("score", given.Score.LLM)
		}
		if err != nil {
			return err
		}
		answered, err := Answered(ctx, f.Store, corpus)
		if err != nil {
			return err
		}
		for _, place := range places {
			needed[place] = needed[place] || !answered
		}
	}
	var problems []error
	for _, place := range slices.Sorted(maps.Keys(needed)) {
		if needed[place] {
			problems = append(problems, f.probe(ctx, r, place, chosen[place]))
		}
	}
	return errors.Join(problems...)
}

// Answered reports whether all the replies that a corpus needs are stored.
func Answered(ctx context.Context, s *store.Store, corpus *run.Corpus) (bool, error) {
	answered, err := store.ManifestAt[bool](s, corpus.RepliesKey()).Get(ctx)
	return answered != nil, store.UnlessCorrupt(err)
}

// Settings spells a recipe's llm out.
func Settings(r *recipe.Recipe, given *recipe.LLM) run.LLM {
	llm := run.LLM{
		Model: given.Model, Concurrency: given.Concurrency, APIKeyEnv: given.APIKeyEnv,
		Timeout: given.Timeout, Wait: given.Wait, Budget: int64(given.Budget),
	}
	for _, pattern := range given.Endpoints {
		endpoints, _ := recipe.Endpoints(pattern) // the recipe is valid
		llm.Endpoints = append(llm.Endpoints, endpoints...)
	}
	if given.EndpointsFile != "" {
		llm.EndpointsFile = r.Path(given.EndpointsFile)
	}
	return llm
}

func (f *Fleet) choose(ctx context.Context, r *recipe.Recipe, place string, given *recipe.LLM) (llm run.LLM, err error) {
	if llm = Settings(r, given); !llm.Served() {
		return llm, nil
	}
	note := func(fallback string) { f.Log.Info(place + ": " + fallback) }
	llm.Model, err = hub.FirstOf(append([]string{given.Model}, given.Fallbacks...), note, func(name string) (string, error) {
		_, err := os.Stat(filepath.Join(r.Path(name), "config.json"))
		if err == nil || !hub.IsName(name) {
			return r.Path(name), err
		}
		_, err = hub.File(ctx, name, "config.json")
		return name, err
	})
	if err != nil {
		return llm, r.Problemf(place+".model", "%w", err)
	}
	return llm, nil
}

// probe refuses a model if none of its endpoints answers, and warns of any that
// does not. Those in a file may be yet to start, so only the file must be good.
func (f *Fleet) probe(ctx context.Context, r *recipe.Recipe, place string, llm run.LLM) error {
	if llm.Served() {
		if err := python.Torch().Check(ctx); err != nil {
			return r.Problemf(place, "cannot serve the model: %w", err)
		}
		return nil
	}
	endpoints, err := Endpoints(llm)
	if err != nil {
		return r.Problemf(place+".endpoints_file", "%w", err)
	}
	problems := slices.DeleteFunc(Reach(ctx, llm, endpoints), func(err error) bool { return err == nil })
	if len(problems) == 0 {
		return nil
	}
	first := problems[0]
	if len(problems) > 1 {
		first = fmt.Errorf("%w (and %d more of the %d endpoints)", first, len(problems)-1, len(endpoints))
	}
	if len(problems) == len(endpoints) && llm.EndpointsFile == "" {
		return r.Problemf(place+".endpoints[0]", "%w", first)
	}
	f.Log.Warn(r.Problemf(place, "%w", first).Error())
	return nil
}
