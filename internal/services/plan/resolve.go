package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"nuruk/internal/infra/ledger"
	"nuruk/internal/schemas/recipe"
	"nuruk/internal/schemas/run"
)

// A Preparer fills in its service's part of a spec, and refuses with a
// [recipe.Problem] whatever would make that service fail.
type Preparer interface {
	Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error
}

// Resolve returns the spec for a recipe and the corpora published to it.
func (s *Service) Resolve(ctx context.Context, r *recipe.Recipe) (*run.Spec, error) {
	additions, err := ledger.Additions(ctx, s.Store, r.Name)
	if err != nil {
		return nil, err
	}
	if r, err = with(r, additions); err != nil {
		return nil, err
	}
	spec, err := resolve(ctx, r, s.ForCorpora, s.ForRecipe)
	if problem, ok := errors.AsType[*recipe.Problem](err); ok && problem.Published != "" {
		err = withRemedy(err, r.Name, problem.Published)
	}
	return spec, err
}

func with(r *recipe.Recipe, additions []ledger.Addition) (*recipe.Recipe, error) {
	for _, addition := range additions {
		more, err := r.With(addition.Corpus, func(string) (string, error) { return addition.Root, nil })
		if err != nil {
			return nil, withRemedy(err, r.Name, addition.Name)
		}
		r = more
	}
	return r, nil
}

func withRemedy(err error, recipe, corpus string) error {
	return fmt.Errorf("%w\nnuruk corpus remove %s %s takes it out", err, recipe, corpus)
}

// resolve runs every preparer, so that users get every problem at once. Each
// sees what those before it filled in.
func resolve(ctx context.Context, r *recipe.Recipe, preparers ...[]Preparer) (*run.Spec, error) {
	spec := &run.Spec{Recipe: r.Name, Recovery: run.PolicyOf(r.Recovery)}
	for _, c := range r.Corpora {
		corpus := run.Corpus{Name: c.Name, Path: run.Redact(c.Path), License: c.License, Language: c.Language, MaxUnreadable: *c.MaxUnreadable, Optional: c.Optional, Published: c.Root != ""}
		if c.Weight != nil {
			corpus.Weight = *c.Weight
		}
		spec.Corpora = append(spec.Corpora, corpus)
	}
	var problems []error
	for _, preparer := range slices.Concat(preparers...) {
		problems = append(problems, preparer.Prepare(ctx, r, spec))
	}
	return spec, errors.Join(problems...)
}

// Register makes a recipe the one that corpora published to its name are added to.
func (s *Service) Register(ctx context.Context, r *recipe.Recipe) error {
	file, text := r.Source()
	return ledger.RecipeNamed(s.Store, r.Name).Put(ctx, ledger.Recipe{File: file, Text: text})
}
