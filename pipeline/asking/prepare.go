package asking

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"nuruk/infra/hub"
	"nuruk/infra/llm"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// A use is a stage of a corpus that asks a model.
type use struct {
	corpus *run.Corpus
	asking *run.Asking
}

func usesOf(spec *run.Spec) (uses []use) {
	for i := range spec.Corpora {
		for _, stage := range spec.Corpora[i].LLMStages() {
			uses = append(uses, use{&spec.Corpora[i], stage.Asking})
		}
	}
	return uses
}

// CheckServers refuses a model that cannot be reached. The spec must be complete. A corpus that has been
// through its stages before can do without servers, and is then marked as offline.
func (f *Fleet) CheckServers(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	probed, refused := map[string]probe{}, map[string]error{} // by place
	for _, u := range usesOf(spec) {
		if spec.Kept != nil {
			u.asking.Offline = true // what its training began with must not change
			continue
		}
		answered, err := Answered(ctx, f.Store, u.corpus)
		if err != nil {
			return err
		}
		p, done := probed[u.asking.Place]
		if !done {
			p = probeServers(ctx, r, u.asking.Place, u.asking.LLM)
			probed[u.asking.Place] = p
		}
		_, judged := refused[u.asking.Place]
		u.asking.Offline = answered && !p.up
		if !answered && !judged {
			refused[u.asking.Place] = p.refusal
			if p.warning != nil {
				f.Log.Warn(p.warning.Error())
			}
		}
	}
	var problems []error
	for _, place := range slices.Sorted(maps.Keys(refused)) {
		problems = append(problems, refused[place])
	}
	return errors.Join(problems...)
}

// Answered reports whether every document of a corpus has been asked about,
// so that the corpus can be built without servers.
func Answered(ctx context.Context, s *store.Store, corpus *run.Corpus) (bool, error) {
	answered, err := store.ManifestAt[bool](s, keys.Replies(corpus)).Get(ctx)
	return answered != nil, store.UnlessCorrupt(err)
}

// Settings resolves a recipe's llm: it expands ranges of endpoints and makes paths absolute.
func Settings(r *recipe.Recipe, given *recipe.LLM) run.LLM {
	resolved := run.LLM{
		Model: given.Model, Concurrency: given.Concurrency, APIKeyEnv: given.APIKeyEnv,
		Timeout: given.Timeout, Wait: given.Wait, Budget: int64(given.Budget),
	}
	for _, pattern := range given.Endpoints {
		endpoints, _ := recipe.Endpoints(pattern) // the recipe is valid
		resolved.Endpoints = append(resolved.Endpoints, endpoints...)
	}
	if given.EndpointsFile != "" {
		resolved.EndpointsFile = r.Path(given.EndpointsFile)
	}
	return resolved
}

// Choose is [Settings] with the model that is to be used, which may be a fallback.
func (f *Fleet) Choose(ctx context.Context, r *recipe.Recipe, place string, given *recipe.LLM) (resolved run.LLM, err error) {
	resolved = Settings(r, given)
	if !resolved.Served() {
		return resolved, nil
	}
	note := func(fallback string) { f.Log.Info(place + ": " + fallback) }
	resolved.Model, err = hub.FirstOf(append([]string{given.Model}, given.Fallbacks...), note, func(name string) (string, error) {
		_, err := os.Stat(filepath.Join(r.Path(name), "config.json"))
		if err == nil || !hub.IsName(name) {
			return r.Path(name), err
		}
		_, err = hub.File(ctx, name, "config.json")
		return name, err
	})
	if err != nil {
		return resolved, r.Problemf(place+".model", "%w", err)
	}
	return resolved, nil
}

// A probe is what was found of a model's servers. The errors are for a run that needs them.
type probe struct {
	up               bool
	refusal, warning error
}

// probeServers refuses a model if none of its endpoints answers, and warns of any that
// does not. Those in a file may be yet to start, so only the file must be good.
func probeServers(ctx context.Context, r *recipe.Recipe, place string, resolved run.LLM) probe {
	if resolved.Served() {
		if err := python.Torch().Check(ctx); err != nil {
			return probe{refusal: r.Problemf(place, "cannot serve the model: %w", err)}
		}
		return probe{up: true}
	}
	endpoints, err := llm.Endpoints(resolved)
	if err != nil {
		return probe{refusal: r.Problemf(place+".endpoints_file", "%w", err)}
	}
	problems := slices.DeleteFunc(llm.Reach(ctx, resolved, endpoints), func(err error) bool { return err == nil })
	up := len(problems) < len(endpoints)
	if len(problems) == 0 {
		return probe{up: up}
	}
	first := problems[0]
	if len(problems) > 1 {
		first = fmt.Errorf("%w (and %d more of the %d endpoints)", first, len(problems)-1, len(endpoints))
	}
	if !up && resolved.EndpointsFile == "" {
		return probe{refusal: r.Problemf(place+".endpoints[0]", "%w", first)}
	}
	return probe{up: up, warning: r.Problemf(place, "%w", first)}
}
