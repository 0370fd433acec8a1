package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/pii"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/curate/filter"
	"nuruk/services/curate/overlap"
)

// Prepare stores the benchmarks and block lists for the workers, and gives each
// corpus its settings. It comes after the preparers of the corpora and the tokenizer.
func (s *Service) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	given := cmp.Or(r.Curate, &recipe.Curate{})
	benchmarks, err := s.benchmarks(ctx, r, given, spec)
	problems := []error{err}
	var placeholders map[string]string
	if given.PII != "" && spec.Tokenizer.File.Size > 0 {
		placeholders, err = s.placeholders(ctx, spec.Tokenizer)
		problems = append(problems, err)
	}
	blockLists := map[recipe.File]artifact.Blob{"": {}}
	for i, corpus := range r.Corpora {
		filters := r.FiltersOf(corpus)
		if _, stored := blockLists[*filters.BlockedURLs]; !stored {
			blockLists[*filters.BlockedURLs], err = s.blockList(ctx, r, i)
			problems = append(problems, err)
		}
		var c run.Curate
		c.Filters = filter.Settings(filters, corpus.Language)
		c.Filters.BlockedURLs = blockLists[*filters.BlockedURLs]
		if !slices.Contains(corpus.Exempt, recipe.PII) {
			c.Placeholders = placeholders
		}
		if !slices.Contains(corpus.Exempt, recipe.Decontaminate) {
			c.Benchmarks = benchmarks
		}
		if !slices.Contains(corpus.Exempt, recipe.Dedup) && given.Dedup != "" {
			c.Dedup = dedupOf(&spec.Corpora[i], spec.Corpora[:i], *cmp.Or(given.Similarity, new(0.0)))
		}
		if !c.Idle() || c.Dedup != nil {
			spec.Corpora[i].Curate = &c
		}
	}
	return errors.Join(problems...)
}

func dedupOf(corpus *run.Corpus, before []run.Corpus, similarity float64) *run.Dedup {
	d := &run.Dedup{Similarity: similarity}
	var documents []artifact.Key
	for _, other := range before {
		if other.Dedup() != nil && corpus.ComparedWith(&other) {
			d.Earlier, documents = append(d.Earlier, other.Name), append(documents, keys.Cleaned(&other))
		}
	}
	d.Against = artifact.KeyOf("earlier", d.Earlier, documents)
	return d
}

func (s *Service) placeholders(ctx context.Context, tokenizer run.Tokenizer) (map[string]string, error) {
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

func (s *Service) blockList(ctx context.Context, r *recipe.Recipe, corpus int) (artifact.Blob, error) {
	place, path := "curate.filters.blocked_urls", r.Path(string(*r.FiltersOf(r.Corpora[corpus]).BlockedURLs))
	if own := r.Corpora[corpus].Filters; own != nil && own.BlockedURLs != nil {
		place = recipe.CorpusPlace(corpus, "filters.blocked_urls")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return artifact.Blob{}, r.Problemf(place, "%w", err)
	}
	if _, err := filter.ParseBlockList(string(data)); err != nil {
		return artifact.Blob{}, r.Problemf(place, "%s: %w", path, err)
	}
	return s.Store.Put(ctx, data)
}

func (s *Service) benchmarks(ctx context.Context, r *recipe.Recipe, given *recipe.Curate, spec *run.Spec) (all []run.Benchmark, _ error) {
	var problems []error
	add := func(place, name string, source run.QuestionSource, err error) {
		var benchmark run.Benchmark
		if err == nil {
			benchmark, _, err = store.Once(ctx, s.Store, source.Key, func() (run.Benchmark, error) { return s.read(ctx, name, source) })
		}
		if err != nil {
			problems = append(problems, r.Problemf(place, "%s: %w", name, err))
		}
		spec.GivenFile(place, source.Files)
		benchmark.Name = name
		all = append(all, benchmark)
	}
	for i, file := range given.Decontaminate {
		source, err := s.FromFile(ctx, r, file)
		add(recipe.BenchmarkPlace(i), file.Name, source, err)
	}
	for i, task := range given.Tasks {
		source, err := s.FromTask(ctx, r, task)
		add(fmt.Sprintf("curate.tasks[%d]", i), task, source, err)
	}
	return all, errors.Join(problems...)
}

func (s *Service) read(ctx context.Context, name string, source run.QuestionSource) (b run.Benchmark, err error) {
	s.Log.Info("reading the questions of " + name)
	questions, err := source.Read(ctx)
	if err != nil {
		return b, err
	}
	b = run.Benchmark{Count: len(questions), TooShort: new(overlap.Index).Add(0, questions)}
	switch b.Count {
	case 0:
		return b, errors.New("it has no question, so nothing could match it")
	case b.TooShort:
		return b, fmt.Errorf("all its %d questions, such as %.40q, are too short to be told from ordinary text; text and choices can name their fields", b.Count, questions[0].Text)
	}
	b.Questions, err = artifacts.PutRows(ctx, s.Store, questions)
	return b, err
}
