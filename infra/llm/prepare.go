package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"nuruk/infra/hub"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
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
		answered, err := store.ManifestAt[bool](f.Store, corpus.RepliesKey()).Get(ctx)
		if err != nil && !errors.Is(err, store.ErrCorrupt) {
			return err
		}
		for _, place := range places {
			needed[place] = needed[place] || answered == nil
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

func (f *Fleet) choose(ctx context.Context, r *recipe.Recipe, place string, given *recipe.LLM) (llm run.LLM, err error) {
	llm = run.LLM{Model: given.Model, Concurrency: cmp.Or(given.Concurrency, 64), APIKeyEnv: cmp.Or(given.APIKeyEnv, "NURUK_LLM_API_KEY")}
	for _, endpoint := range given.Endpoints {
		llm.Endpoints = append(llm.Endpoints, strings.TrimRight(endpoint, "/"))
	}
	if len(llm.Endpoints) > 0 {
		return llm, nil
	}
	llm.Concurrency = cmp.Or(given.Concurrency, 1)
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

// probe refuses a model if none of its endpoints answers, and warns of any that does not.
func (f *Fleet) probe(ctx context.Context, r *recipe.Recipe, place string, llm run.LLM) error {
	if len(llm.Endpoints) == 0 {
		if err := python.Torch().Check(ctx); err != nil {
			return r.Problemf(place, "cannot serve the model: %w", err)
		}
		return nil
	}
	problems := make([]error, len(llm.Endpoints))
	var probes sync.WaitGroup
	for i, endpoint := range llm.Endpoints {
		probes.Go(func() {
			if err := probeEndpoint(ctx, endpoint, llm.APIKeyEnv); err != nil {
				problems[i] = r.Problemf(fmt.Sprintf("%s.endpoints[%d]", place, i), "%s is unreachable: %w", endpoint, err)
			}
		})
	}
	probes.Wait()
	if !slices.Contains(problems, nil) {
		return errors.Join(problems...)
	}
	for _, problem := range problems {
		if problem != nil {
			f.Log.Warn(problem.Error())
		}
	}
	return nil
}

func probeEndpoint(ctx context.Context, endpoint, keyVariable string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := call(ctx, http.DefaultClient, http.MethodGet, endpoint+"/models", os.Getenv(keyVariable), nil)
	status, answered := errors.AsType[*statusError](err)
	switch {
	case !answered:
		return err
	case status.code == http.StatusUnauthorized || status.code == http.StatusForbidden:
		return fmt.Errorf("%w; put the API key in %s", err, keyVariable)
	case status.code == http.StatusNotFound && !strings.HasSuffix(endpoint, "/v1"):
		return fmt.Errorf("%w; the URL usually ends in /v1", err)
	}
	return nil // it is up, though it may be full, or have no list of models
}
