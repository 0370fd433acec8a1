package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"nuruk/infra/source"
	"nuruk/infra/store"
	"nuruk/pipeline/lifecycle"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// admit decides the requests for one recipe, and starts one run for all that it
// accepts. Those that it leaves undecided may be tried again.
func (in *Intake) admit(ctx context.Context, name string, requests []*request) error {
	err := in.tryAdmit(ctx, name, requests)
	if _, invalid := errors.AsType[*recipe.Problem](err); invalid || errors.Is(err, errNoRecipe) {
		for _, r := range requests {
			if r.answer.Run == "" && r.answer.Reason == "" {
				r.refuse(fmt.Errorf("recipe %s cannot run: %w", name, err))
			}
		}
	}
	return err
}

var errNoRecipe = errors.New("nuruk does not know it; submit it, or name its file to nuruk up")

func (in *Intake) tryAdmit(ctx context.Context, name string, requests []*request) error {
	base, uploaded, err := runstore.GetRecipe(ctx, in.Store, name)
	if base == nil {
		return cmp.Or(store.UnlessCorrupt(err), errNoRecipe)
	}
	additions, err := runstore.Additions(ctx, in.Store, name)
	if err != nil {
		return err
	}
	whole, err := lifecycle.WithAdditions(base, additions)
	if err != nil {
		return err
	}

	var waiting []*request
	for _, r := range requests {
		same := slices.IndexFunc(additions, func(a runstore.Addition) bool { return bytes.Equal(a.Corpus, r.Corpus) })
		if same >= 0 {
			r.answer.Run = additions[same].Run
		} else if more, err := in.check(ctx, whole, r); err == nil {
			added := more.Corpora[len(more.Corpora)-1]
			whole, additions = more, append(additions,
				runstore.Addition{Name: added.Name, Corpus: r.Corpus, Root: added.Root, Added: time.Now().UTC()})
		} else if _, invalid := errors.AsType[*recipe.Problem](err); invalid && ctx.Err() == nil {
			r.refuse(err)
			continue
		} else {
			return cmp.Or(ctx.Err(), err)
		}
		if r.answer.Run == "" {
			waiting = append(waiting, r)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	started, err := in.submit(ctx, base, uploaded, additions)
	for _, r := range waiting {
		r.answer.Run = started
	}
	return cmp.Or(ctx.Err(), err)
}

// check returns the recipe with a request's corpus, if that can be read.
func (in *Intake) check(ctx context.Context, r *recipe.Recipe, req *request) (*recipe.Recipe, error) {
	more, err := r.With(req.Corpus, func(path string) (string, error) {
		if root, allowed := in.Roots.Of(path); allowed {
			return root, nil
		} else if !source.IsURL(path) && !filepath.IsAbs(path) {
			return "", errors.New("must be absolute, or a URL")
		}
		return "", fmt.Errorf("%s is not under a root that nuruk up --allow names: %v", run.Redact(path), in.Roots)
	})
	if err != nil {
		return nil, err
	}
	if err := more.CheckPublishedShare(); err != nil {
		return nil, err
	}
	return more, in.CheckLastCorpus(ctx, more)
}

// submit stores the new additions, once the recipe is known to run with them,
// and submits it. It returns the id of the first run that has them.
func (in *Intake) submit(
	ctx context.Context, base *recipe.Recipe, uploaded *run.Spec, additions []runstore.Addition,
) (id string, err error) {
	spec, err := in.resolve(ctx, base, uploaded, additions)
	if err != nil {
		return "", err
	}
	fresh := slices.DeleteFunc(additions, func(a runstore.Addition) bool { return a.Run != "" })
	for i, addition := range fresh {
		if fresh[i], err = runstore.PutAdditionIfAbsent(ctx, in.Store, base.Name, addition); err != nil {
			return "", err
		} else if !bytes.Equal(fresh[i].Corpus, addition.Corpus) {
			return "", fmt.Errorf("another publisher has just taken the name %s", addition.Name)
		}
	}
	// Another process may add corpora meanwhile. Whichever submits last must have them all.
	for missing := true; missing; {
		if base.Train != nil && !base.Train.OnUpdate {
			spec.Train, spec.Eval = nil, nil // the validation split stays, so that the packed corpora do
		}
		started, err := in.Submit(ctx, spec, event.SharedPool)
		if err != nil {
			return "", err
		}
		id = cmp.Or(id, started.ID)
		all, err := runstore.Additions(ctx, in.Store, base.Name)
		missing = slices.ContainsFunc(all, func(a runstore.Addition) bool { return spec.Corpus(a.Name) == nil })
		if missing && err == nil {
			spec, err = in.resolve(ctx, base, uploaded, all)
		}
		if err != nil {
			return id, err
		}
	}
	for _, addition := range fresh {
		addition.Run = id
		err = errors.Join(err, runstore.PutAddition(ctx, in.Store, base.Name, addition))
	}
	return id, err
}

// resolve takes the recipe's own part from uploaded, if this process cannot see its files.
func (in *Intake) resolve(
	ctx context.Context, base *recipe.Recipe, uploaded *run.Spec, additions []runstore.Addition,
) (*run.Spec, error) {
	whole, err := lifecycle.WithAdditions(base, additions)
	if err != nil {
		return nil, err
	} else if uploaded != nil {
		return in.Extend(ctx, whole, uploaded)
	}
	return in.ResolveWhole(ctx, whole, false)
}
