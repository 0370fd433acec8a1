package runstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"nuruk/infra/secret"
	"nuruk/infra/store"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// mayBeSigned matches a web address with a query.
var mayBeSigned = regexp.MustCompile(`https?:\S+\?`)

// A recipeRecord is the file that was last submitted under a name.
type recipeRecord struct {
	File string `json:"file"` // absolute, since its paths are relative to it
	Text []byte `json:"text,omitzero"`
	// Sealed takes the place of a text that may hold a signed URL.
	Sealed string `json:"sealed,omitzero"`
	// Uploaded is the recipe as its submitter resolved it, if the workers cannot see its files.
	// The recipe's latest run has the same blobs, and so keeps them from garbage collection.
	Uploaded *run.Spec `json:"uploaded,omitzero"`
}

func recipeNamed(s *store.Store, name string) store.Record[recipeRecord] {
	return store.At[recipeRecord](s, "recipes/"+name+"/recipe")
}

// PutRecipe makes a recipe the one that corpora published to its name are added to.
// uploaded is its spec if its files were uploaded, and otherwise nil.
func PutRecipe(ctx context.Context, s *store.Store, r *recipe.Recipe, uploaded *run.Spec) (err error) {
	stored := recipeRecord{Uploaded: uploaded}
	stored.File, stored.Text = r.Source()
	if mayBeSigned.Match(stored.Text) {
		if stored.Sealed, err = secret.Seal(string(stored.Text)); err != nil {
			return err
		}
		stored.Text = nil
	}
	return recipeNamed(s, r.Name).Put(ctx, stored)
}

// GetRecipe returns what [PutRecipe] was given. The recipe is nil if none of that name has been stored.
func GetRecipe(ctx context.Context, s *store.Store, name string) (r *recipe.Recipe, uploaded *run.Spec, err error) {
	stored, err := recipeNamed(s, name).Get(ctx)
	if stored == nil {
		return nil, nil, err
	}
	if stored.Sealed != "" {
		text, err := secret.Unseal(stored.Sealed)
		if err != nil {
			return nil, nil, &recipe.Problem{File: stored.File, Err: err}
		}
		stored.Text = []byte(text)
	}
	r, err = recipe.Parse(stored.File, stored.Text)
	return r, stored.Uploaded, err
}

// An Addition is a published corpus. It joins every later run of its recipe.
type Addition struct {
	Name   string         `json:"name"`
	Corpus jsontext.Value `json:"corpus,omitzero"` // as published, in canonical form
	Root   string         `json:"root"`            // the one that allowed it, and goes on confining it
	Added  time.Time      `json:"added"`
	Run    string         `json:"run,omitzero"` // the first that had it
}

type additionRecord struct {
	Addition
	// Sealed takes the place of a corpus that may have a signed URL.
	Sealed string `json:"sealed,omitzero"`
}

func (a Addition) seal() (stored additionRecord, err error) {
	stored.Addition = a
	if mayBeSigned.Match(a.Corpus) {
		stored.Corpus = nil
		stored.Sealed, err = secret.Seal(string(a.Corpus))
	}
	return stored, err
}

func (stored additionRecord) unseal() (Addition, error) {
	if stored.Sealed == "" {
		return stored.Addition, nil
	}
	corpus, err := secret.Unseal(stored.Sealed)
	if err != nil {
		return Addition{}, fmt.Errorf("published corpus %s: %w", stored.Name, err)
	}
	stored.Corpus = jsontext.Value(corpus)
	return stored.Addition, nil
}

func additionsOf(recipe string) string { return "recipes/" + recipe + "/additions" }

// additionNamed returns the record of a published corpus. Letter case makes no difference.
func additionNamed(s *store.Store, recipe, corpus string) store.Record[additionRecord] {
	return store.At[additionRecord](s, additionsOf(recipe)+"/"+strings.ToLower(corpus))
}

// PutAdditionIfAbsent stores a published corpus unless its name is taken, and returns the one that has the name.
func PutAdditionIfAbsent(ctx context.Context, s *store.Store, recipe string, a Addition) (Addition, error) {
	stored, err := a.seal()
	if err == nil {
		stored, err = additionNamed(s, recipe, a.Name).PutIfAbsent(ctx, stored)
	}
	if err != nil {
		return a, err
	}
	return stored.unseal()
}

// PutAddition replaces a published corpus.
func PutAddition(ctx context.Context, s *store.Store, recipe string, a Addition) error {
	stored, err := a.seal()
	if err != nil {
		return err
	}
	return additionNamed(s, recipe, a.Name).Put(ctx, stored)
}

// RemoveAddition takes a published corpus out, even if its record is damaged.
// If there is no such corpus, it returns false and the names that there are.
func RemoveAddition(ctx context.Context, s *store.Store, recipe, corpus string) (removed bool, names []string, err error) {
	names, err = s.Records(ctx, additionsOf(recipe))
	if err != nil || !slices.Contains(names, strings.ToLower(corpus)) {
		return false, names, err
	}
	return true, nil, additionNamed(s, recipe, corpus).Delete(ctx)
}

// Additions returns a recipe's published corpora, oldest first.
func Additions(ctx context.Context, s *store.Store, recipe string) (additions []Addition, err error) {
	byName, err := store.Values[additionRecord](ctx, s, additionsOf(recipe))
	if errors.Is(err, store.ErrCorrupt) {
		return nil, fmt.Errorf("take the published corpus out with nuruk corpus remove, and publish it again: %w", err)
	} else if err != nil {
		return nil, err
	}
	for _, stored := range byName {
		addition, err := stored.unseal()
		if err != nil {
			return nil, err
		}
		additions = append(additions, addition)
	}
	slices.SortFunc(additions, func(a, b Addition) int { return cmp.Or(a.Added.Compare(b.Added), cmp.Compare(a.Name, b.Name)) })
	return additions, nil
}
