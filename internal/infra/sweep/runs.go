package sweep

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nuruk/internal/infra/ledger"
	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/run"
)

// runs marks what the kept runs refer to, and removes the others' records.
func (w *sweeper) runs(ctx context.Context) error {
	all, err := ledger.All(ctx, w.store)
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b *ledger.Run) int { return b.Submitted.Compare(a.Submitted) })
	var others []*ledger.Run
	newer, lent := map[class]int{}, map[run.Builder]bool{}
	for _, r := range all {
		results, err := r.Results(ctx)
		if err != nil {
			return err
		}
		live := results.Outcome == nil && w.Live(r)
		if !w.keeps(results, newer) && !live {
			others = append(others, r)
			continue
		}
		if err := w.keepRun(ctx, results, live); err != nil {
			return err
		}
		for _, corpus := range r.Corpora {
			lent[w.builder(ctx, results, &corpus)] = true
		}
	}
	for _, r := range others {
		if err := w.removeRun(ctx, r, lent); err != nil {
			return err
		}
	}
	return nil
}

// A class is the runs of a recipe that are counted together.
type class struct{ recipe, kind string }

// keeps is given the runs from the newest on. Those with a model are counted
// apart, so that runs which stop at the dataset never cost a recipe its model.
func (w *sweeper) keeps(results *ledger.Results, newer map[class]int) bool {
	among := func(kind string, most int) bool {
		c := class{results.Spec.Recipe, kind}
		newer[c]++
		return newer[c] <= most
	}
	if newest := among("numbered", 1); results.Spec.Repairs != "" {
		return newest // or the next run would get its id, and the history would merge the two
	}
	latest := among("any", 1)
	succeeded := results.Outcome != nil && results.Outcome.State == run.Succeeded && among("succeeded", w.Keep)
	trained := results.Model != nil && among("trained", w.Keep)
	return latest || succeeded || trained
}

// builder allows for a run that has yet to find its corpus built.
func (w *sweeper) builder(ctx context.Context, results *ledger.Results, corpus *run.Corpus) run.Builder {
	if _, packed := results.Corpora[corpus.Name]; !packed {
		manifest := store.ManifestAt[run.Packed](w.store, results.Spec.CorpusKey(corpus))
		if built, _ := manifest.Get(ctx); built != nil {
			w.need(manifest.Path())
			return built.BuiltBy
		}
	}
	return results.Builder(corpus.Name)
}

func (w *sweeper) keepRun(ctx context.Context, results *ledger.Results, live bool) error {
	spec := results.Spec
	w.report.Kept = append(w.report.Kept, spec.ID)
	for _, corpus := range spec.Corpora {
		w.need(store.ManifestAt[bool](w.store, corpus.RepliesKey()).Path())
		if w.LLM && live && len(corpus.LLMStages()) > 0 {
			return fmt.Errorf("run %s may be reading stored replies; leave out --llm, or wait for its end", spec.ID)
		}
	}
	// A run that stopped short is resumed from what it wrote or claimed, which its records do not list.
	switch outcome := results.Outcome; {
	case outcome == nil:
		w.spare(spec.Submitted, time.Time{})
	case outcome.State != run.Succeeded:
		w.spare(spec.Submitted, outcome.Ended)
	}
	return w.each(ctx, "runs/"+spec.ID, func(o store.Object) error { return w.keep(ctx, o) })
}

// removeRun leaves the shards of the corpora that the run built for a kept one.
func (w *sweeper) removeRun(ctx context.Context, r *ledger.Run, lent map[run.Builder]bool) error {
	folder := "runs/" + r.ID
	lends := slices.ContainsFunc(r.Corpora, func(c run.Corpus) bool { return lent[run.Builder{Run: r.ID, Corpus: c.Name}] })
	var spec, outcome *store.Object
	err := w.each(ctx, folder, func(o store.Object) error {
		switch path := strings.Split(strings.TrimPrefix(o.Record(), folder+"/"), "/"); {
		case path[0] == "spec":
			spec = &o
		case path[0] == "outcome":
			outcome = &o
		case path[0] == "corpora" && lent[run.Builder{Run: r.ID, Corpus: path[1]}]:
			return w.keep(ctx, o)
		default:
			return w.remove(ctx, o)
		}
		return nil
	})
	if err != nil || lends {
		return err
	}
	w.report.Removed = append(w.report.Removed, r.ID)
	for _, last := range []*store.Object{spec, outcome} { // in this order, so that it is never taken for unfinished
		if last != nil && err == nil {
			err = w.remove(ctx, *last)
		}
	}
	return err
}
