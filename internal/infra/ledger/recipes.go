package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"nuruk/internal/infra/store"
)

// A Recipe is the file that was last submitted under a name.
type Recipe struct {
	File string `json:"file"` // absolute, since its paths are relative to it
	Text []byte `json:"text"`
}

// RecipeNamed returns the record of the recipe that published corpora are added to.
func RecipeNamed(s *store.Store, name string) store.Record[Recipe] {
	return store.At[Recipe](s, "recipes/"+name+"/recipe")
}

// An Addition is a published corpus. It joins every later run of its recipe.
type Addition struct {
	Name   string         `json:"name"`
	Corpus jsontext.Value `json:"corpus"` // as published, in canonical form
	Root   string         `json:"root"`   // the one that allowed it, and goes on confining it
	Added  time.Time      `json:"added"`
	Run    string         `json:"run,omitzero"` // the first that had it
}

// AdditionNamed returns the record of a published corpus. Letter case makes no difference.
func AdditionNamed(s *store.Store, recipe, corpus string) store.Record[Addition] {
	return store.At[Addition](s, "recipes/"+recipe+"/additions/"+strings.ToLower(corpus))
}

// Additions returns a recipe's published corpora, oldest first.
func Additions(ctx context.Context, s *store.Store, recipe string) (additions []Addition, err error) {
	byName, err := store.Values[Addition](ctx, s, "recipes/"+recipe+"/additions")
	additions = slices.Collect(maps.Values(byName))
	slices.SortFunc(additions, func(a, b Addition) int { return cmp.Or(a.Added.Compare(b.Added), cmp.Compare(a.Name, b.Name)) })
	return additions, err
}
