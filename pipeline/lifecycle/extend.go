package lifecycle

import (
	"context"
	"maps"
	"slices"

	"nuruk/pipeline/trainings"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// An Extender is a [Preparer] for a whole recipe whose part of a spec has to grow with each corpus.
type Extender interface {
	// Extend prepares the corpora from first on, and takes what they share with the earlier ones from the spec.
	Extend(ctx context.Context, r *recipe.Recipe, spec *run.Spec, first int) error
}

// Extend returns the spec for a recipe that includes its published corpora, without reading any of the recipe's own files.
// Those are as they were in a spec that was submitted for it.
func (c *Client) Extend(ctx context.Context, r *recipe.Recipe, submitted *run.Spec) (*run.Spec, error) {
	spec := new(*submitted)
	spec.Kept = nil // the blend is new
	spec.Corpora = slices.DeleteFunc(slices.Clone(spec.Corpora), func(c run.Corpus) bool { return c.Published })
	own := len(spec.Corpora)
	for i := own; i < len(r.Corpora); i++ {
		alone, err := c.prepare(ctx, r.CorpusAlone(i), c.ForCorpora)
		if err != nil {
			return nil, WithRemedy(err, r.Name, r.Corpora[i].Name)
		}
		spec.Corpora = append(spec.Corpora, alone.Corpora[0])
	}
	spec.Given = trainings.Given(r)
	maps.Copy(spec.Given, submitted.Given) // it has the contents of files
	for _, preparer := range c.ForRecipe {
		if extender, ok := preparer.(Extender); ok {
			if err := extender.Extend(ctx, r, spec, own); err != nil {
				return nil, err
			}
		}
	}
	return spec, c.Fleet.CheckServers(ctx, r, spec)
}
