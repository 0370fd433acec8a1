package plan

import (
	"context"
	"errors"

	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// A Preparer fills in its service's part of a spec, and refuses with a
// [recipe.Problem] whatever would make that service fail.
type Preparer interface {
	Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error
}

// Resolve returns the spec for a recipe. Each preparer sees what those before
// it filled in, and all of them run, so that users get every problem at once.
func Resolve(ctx context.Context, r *recipe.Recipe, preparers ...Preparer) (*run.Spec, error) {
	spec := &run.Spec{Recipe: r.Name}
	for _, c := range r.Corpora {
		corpus := run.Corpus{Name: c.Name, Language: c.Language, MaxUnreadable: *c.MaxUnreadable, Optional: c.Optional}
		if c.Weight != nil {
			corpus.Weight = *c.Weight
		}
		spec.Corpora = append(spec.Corpora, corpus)
	}
	var problems []error
	for _, preparer := range preparers {
		problems = append(problems, preparer.Prepare(ctx, r, spec))
	}
	return spec, errors.Join(problems...)
}
