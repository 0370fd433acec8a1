package curate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/pipeline/pii"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/curate/dedup"
	"nuruk/services/curate/filter"
)

// Prepare stores the benchmarks and the user's lists for the workers, and gives each
// corpus its settings. It comes after the preparers of the corpora and the tokenizer.
func (s *Service) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	return s.Extend(ctx, r, spec, 0)
}

// Extend is Prepare for the corpora from first on. It does not read the benchmarks and lists that the earlier ones have.
func (s *Service) Extend(ctx context.Context, r *recipe.Recipe, spec *run.Spec, first int) (err error) {
	given := cmp.Or(r.Curate, &recipe.Curate{})
	benchmarks := spec.Benchmarks()
	if benchmarks == nil {
		benchmarks, err = s.benchmarks(ctx, r, given, spec)
	}
	problems := []error{err}
	var placeholders map[string]string
	if given.PII != "" {
		placeholders, err = s.placeholders(ctx, spec.Tokenizer)
		problems = append(problems, err)
	}
	lists := listStorer{store: s.Store, recipe: r, stored: map[string]artifact.Blob{}}
	for i, corpus := range r.Corpora {
		if i < first {
			lists.recall(i, spec.Corpora[i].Curate)
			continue
		}
		var c run.Curate
		c.Filters = filter.Settings(r.FiltersOf(corpus), corpus.Language)
		problems = append(problems, lists.fillIn(ctx, i, &c.Filters))
		if !slices.Contains(corpus.Exempt, recipe.PII) {
			c.Placeholders = placeholders
		}
		if !slices.Contains(corpus.Exempt, recipe.Decontaminate) {
			c.Benchmarks = benchmarks
		}
		if !slices.Contains(corpus.Exempt, recipe.Dedup) && given.Dedup != "" {
			c.Dedup = dedup.Settings(&spec.Corpora[i], spec.Corpora[:i], *cmp.Or(given.Similarity, new(0.0)))
		}
		if !c.Idle() || c.Dedup != nil {
			spec.Corpora[i].Curate = &c
		}
		problems = append(problems, refuseCovered(r, spec, i))
	}
	return errors.Join(problems...)
}

// refuseCovered refuses corpus i if dedup would leave nothing of it.
func refuseCovered(r *recipe.Recipe, spec *run.Spec, i int) error {
	corpus := &spec.Corpora[i]
	if corpus.Dedup() == nil || corpus.Optional {
		return nil
	}
	for _, name := range corpus.Dedup().Earlier {
		if dedup.Covers(spec.Corpus(name), corpus) {
			return r.Problemf(recipe.CorpusPlace(i, "path"), "%s reads the same source first, so dedup would drop all of %s as copies; "+
				"give %[2]s exempt: [dedup] to have its documents twice, or list it before %[1]s if it is a selection", name, corpus.Name)
		}
	}
	return nil
}

func (s *Service) placeholders(ctx context.Context, tokenizer run.Tokenizer) (map[string]string, error) {
	if tokenizer.IsZero() {
		return pii.Placeholders(func(string) bool { return false }), nil
	}
	data, err := s.Store.Get(ctx, tokenizer.File)
	type token struct {
		Content string `json:"content"`
	}
	var file struct {
		Added []token `json:"added_tokens"`
	}
	if err == nil {
		err = json.Unmarshal(data, &file, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	return pii.Placeholders(func(text string) bool { return slices.Contains(file.Added, token{text}) }), err
}
