// Package gc removes from the store what no kept run needs.
//
// It takes no lock. What workers write is safe for being recent, and what they
// reuse is safe for its [store.Claim].
package gc

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
)

// Options says what to keep.
type Options struct {
	// Keep is how many runs of each recipe are kept in each of three classes: successful runs, runs with a model, and
	// runs that reached their training. Live runs and each recipe's latest run are always kept.
	Keep int
	// Grace spares objects that were written within this time of now, or of a run that may resume.
	// It must exceed any difference between clocks.
	Grace time.Duration
	// LLM also removes the translations, scores and replies that no kept run needs.
	LLM bool
	// Paid names the kinds of stage whose results those are.
	Paid   []string
	DryRun bool
	// InUse reports whether a command is doing a run, or reading it.
	InUse func(*runstore.Run) bool
}

// A Report is what was removed, or would be.
type Report struct {
	Kept    []string `json:"kept_runs"`
	Removed []string `json:"removed_runs"`
	Damaged []string `json:"damaged_runs,omitzero"`
	Objects int64    `json:"objects"`
	Bytes   int64    `json:"bytes"`
}

type collector struct {
	Options
	store *store.Store
	// spans are the periods of time whose objects are spared.
	spans [][2]time.Time

	mu     sync.Mutex
	needed map[string]bool // the hashes of blobs and of texts, and the paths of manifests that are claimed or a kept run's
	report Report
}

// Run sweeps the store once.
func Run(ctx context.Context, s *store.Store, options Options) (Report, error) {
	w := &collector{Options: options, store: s, needed: map[string]bool{}}
	w.spare(time.Now(), time.Time{})
	// The order is what makes this safe: nothing is removed while a record refers to it.
	for _, step := range []func(context.Context) error{w.runs, w.claims, w.manifests, w.replies, w.lateClaims, w.blobs} {
		if err := step(ctx); err != nil {
			return w.report, err
		}
	}
	return w.report, nil
}

// spare adds a period to the spans. It has no end if to is zero.
func (w *collector) spare(from, to time.Time) {
	w.spans = append(w.spans,
		[2]time.Time{from.Add(-w.Grace - time.Second), cmp.Or(to, from.AddDate(100, 0, 0)).Add(w.Grace)}) // S3 drops fractions of a second
}

func (w *collector) recent(o store.Object) bool {
	return slices.ContainsFunc(w.spans,
		func(span [2]time.Time) bool { return !o.Modified.Before(span[0]) && !o.Modified.After(span[1]) })
}

// each visits the objects beneath a folder, several at once.
func (w *collector) each(ctx context.Context, folder string, visit func(store.Object) error) error {
	visits, going := errgroup.WithContext(ctx)
	visits.SetLimit(store.AtOnce)
	for object, err := range w.store.Walk(going, folder) {
		visits.Go(func() error {
			if err != nil {
				return err
			}
			return visit(object)
		})
	}
	return visits.Wait()
}

func (w *collector) remove(ctx context.Context, o store.Object) (err error) {
	removed := true
	if !w.DryRun {
		removed, err = w.store.Remove(ctx, o)
	}
	if removed && err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.report.Objects, w.report.Bytes = w.report.Objects+1, w.report.Bytes+o.Size
	}
	return err
}

func (w *collector) claims(ctx context.Context) error {
	return w.each(ctx, "claims", func(o store.Object) error {
		if !w.recent(o) {
			return w.remove(ctx, o)
		}
		return w.keep(ctx, o)
	})
}

// lateClaims honours the claims that were made while the manifests were being removed.
func (w *collector) lateClaims(ctx context.Context) error {
	return w.each(ctx, "claims", func(o store.Object) error {
		if o.Modified.Before(w.spans[0][0]) {
			return nil
		}
		return w.keep(ctx, o)
	})
}

// manifests keeps the manifests that are recent, claimed or paid for.
// It then keeps any other whose blobs are all kept anyway.
func (w *collector) manifests(ctx context.Context) error {
	spared := func(o store.Object) bool {
		return w.recent(o) || w.needs(o.Path) || !w.LLM && w.paidFor(o)
	}
	var others sync.Map
	err := w.each(ctx, "manifests", func(o store.Object) error {
		if spared(o) {
			return w.keep(ctx, o)
		}
		others.Store(o.Path, true)
		return nil
	})
	if err != nil {
		return err
	}
	return w.each(ctx, "manifests", func(o store.Object) error {
		if _, other := others.Load(o.Path); !other {
			return nil
		}
		refs, err := w.read(ctx, o)
		switch {
		case store.UnlessCorrupt(err) != nil:
			return err
		case err == nil && w.needs(refs.blobs...) && !strings.HasPrefix(o.Path, "manifests/replies/"):
			return w.mark(ctx, refs)
		}
		return w.remove(ctx, o)
	})
}

// paidFor reports whether a manifest is a result that cost LLM calls, or says that they were made.
func (w *collector) paidFor(manifest store.Object) bool {
	kind, _, _ := strings.Cut(strings.TrimPrefix(manifest.Path, "manifests/"), "/")
	return kind == "replies" || slices.Contains(w.Paid, kind)
}

// replies are filed in a folder that is named by the text of their shard.
func (w *collector) replies(ctx context.Context) error {
	return w.each(ctx, "replies", func(o store.Object) error {
		if w.LLM && !w.recent(o) && !w.needs("text/"+path.Base(path.Dir(o.Path))) {
			return w.remove(ctx, o)
		}
		return w.keep(ctx, o)
	})
}

func (w *collector) blobs(ctx context.Context) error {
	return w.each(ctx, "blobs", func(o store.Object) error {
		if w.recent(o) || w.needs(path.Base(o.Path)) {
			return nil
		}
		return w.remove(ctx, o)
	})
}
