package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"nuruk/pipeline/runstore"
	"nuruk/pipeline/trainings"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// A Preparer fills in its service's part of a spec, and refuses with a
// [recipe.Problem] whatever would make that service fail.
type Preparer interface {
	Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error
}

// Resolve returns the spec for a recipe and the corpora published to it.
// With rebuild, it does not keep the dataset of a training that has begun.
func (s *Service) Resolve(ctx context.Context, r *recipe.Recipe, rebuild bool) (*run.Spec, error) {
	additions, err := runstore.Additions(ctx, s.Store, r.Name)
	if err != nil {
		return nil, err
	}
	if r, err = with(r, additions); err != nil {
		return nil, err
	}
	spec, err := s.resolveWhole(ctx, r, rebuild)
	if problem, ok := errors.AsType[*recipe.Problem](err); ok && problem.Published != "" {
		err = withRemedy(err, r.Name, problem.Published)
	}
	return spec, err
}

// resolveWhole takes a recipe that has its published corpora.
func (s *Service) resolveWhole(ctx context.Context, r *recipe.Recipe, rebuild bool) (*run.Spec, error) {
	spec, err := resolve(ctx, r, s.ForCorpora, s.ForRecipe)
	if err == nil && !rebuild {
		err = trainings.Keep(ctx, s.Store, spec)
	}
	if err != nil {
		return nil, err
	}
	if err := trainings.CheckWorkdir(ctx, s.Store, spec); err != nil {
		return nil, r.Problemf("train.workdir", "%w", err)
	}
	return spec, s.CheckServers(ctx, r, spec)
}

func with(r *recipe.Recipe, additions []runstore.Addition) (*recipe.Recipe, error) {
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
	spec := &run.Spec{Recipe: r.Name, Recovery: run.PolicyOf(r.Recovery), Given: trainings.Given(r)}
	if r.MaxPublishedShare != nil {
		spec.MaxPublishedShare = *r.MaxPublishedShare
	}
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
