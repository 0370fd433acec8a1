package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"nuruk/infra/store"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// kept stands among the reasons for the documents that were not dropped.
const kept = "kept"

// shardsToSearch bounds the search for a rare reason.
const shardsToSearch = 200

// An Example is a document, and what became of it.
type Example struct {
	Corpus string `json:"corpus"`
	shard.Ref
	Kept   bool   `json:"kept"`
	Reason string `json:"reason,omitzero"`
	Detail string `json:"detail,omitzero"`
	// Text is empty if it was dropped before any LLM stage, or got no translation.
	Text     string `json:"text,omitzero"`
	Original string `json:"original,omitzero"` // before translation
	Score    *int   `json:"score,omitzero"`
	Reply    string `json:"reply,omitzero"` // the judge's, or the translation that was rejected
}

// Sampling says which examples to take.
type Sampling struct {
	Reason string // or "kept"; empty for all
	Count  int    // for each reason
	Seed   uint64
}

// Builder returns the run that has a corpus's shards and scores, which is an
// earlier one if the corpus was reused whole.
func (r *Results) Builder(corpus string) run.Builder {
	return cmp.Or(r.Corpora[corpus].BuiltBy, run.Builder{Run: r.Spec.ID, Corpus: corpus})
}

// Examples draws from the shards of a corpus that have been through every stage.
// Each reason's come from the first shards, in a random order, that have it.
func (r *Results) Examples(ctx context.Context, s *store.Store, corpus string, want Sampling) (all []Example, err error) {
	builder := r.Builder(corpus)
	built := &Run{Spec: &run.Spec{ID: builder.Run}, store: s}
	shards, err := built.Shards(ctx, builder.Corpus)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(want.Seed, 0))
	random.Shuffle(len(shards), func(i, j int) { shards[i], shards[j] = shards[j], shards[i] })
	found := map[string][]Example{}
	lacks := func(reason string) bool {
		return reason == cmp.Or(want.Reason, reason) && len(found[reason]) < want.Count
	}
	for _, record := range shards[:min(len(shards), shardsToSearch)] {
		packed, err := record.Get(ctx)
		if packed == nil {
			return nil, err
		}
		if (packed.Counts.Kept == 0 || !lacks(kept)) && !slices.ContainsFunc(slices.Collect(maps.Keys(packed.Counts.Dropped)), lacks) {
			continue
		}
		examples, err := examplesOf(ctx, s, *packed)
		if err != nil {
			return nil, err
		}
		for _, i := range random.Perm(len(examples)) {
			if e := examples[i]; lacks(cmp.Or(e.Reason, kept)) {
				e.Corpus = corpus
				found[cmp.Or(e.Reason, kept)] = append(found[cmp.Or(e.Reason, kept)], e)
			}
		}
	}
	all = found[kept]
	delete(found, kept)
	for _, reason := range slices.Sorted(maps.Keys(found)) {
		all = append(all, found[reason]...)
	}
	return all, nil
}

// examplesOf returns every document of a shard.
func examplesOf(ctx context.Context, s *store.Store, packed run.PackedShard) (all []Example, err error) {
	docs, docsErr := store.GetRows[shard.Document](ctx, s, packed.Trail.Kept)
	sources, sourcesErr := store.GetRows[shard.Document](ctx, s, packed.Trail.Sources)
	judged, judgedErr := store.GetRows[shard.Document](ctx, s, packed.Trail.Judged)
	scores, scoresErr := store.GetRows[shard.Score](ctx, s, packed.Trail.Scores)
	err = errors.Join(docsErr, sourcesErr, judgedErr, scoresErr)
	originals := byPlace(sources, func(doc shard.Document) shard.Ref { return doc.Ref })
	texts := byPlace(judged, func(doc shard.Document) shard.Ref { return doc.Ref })
	verdicts := byPlace(scores, func(score shard.Score) shard.Ref { return score.Ref })
	add := func(e Example) {
		at := place(e.Ref)
		e.Original, e.Score = originals[at].Text, verdicts[at].Score
		e.Text, e.Reply = cmp.Or(e.Text, texts[at].Text), cmp.Or(e.Reply, verdicts[at].Reply)
		all = append(all, e)
	}
	for _, doc := range docs {
		add(Example{Ref: doc.Ref, Kept: true, Text: doc.Text})
	}
	for _, blob := range packed.Drops {
		drops, dropsErr := store.GetRows[shard.Drop](ctx, s, blob)
		for _, drop := range drops {
			add(Example{Ref: drop.Ref, Reason: drop.Reason, Detail: drop.Detail, Reply: drop.Reply})
		}
		err = errors.Join(err, dropsErr)
	}
	return all, err
}

func place(ref shard.Ref) string { return ref.String() + " " + ref.ID }

// byPlace leaves a zero row where documents share a line and have no ids, since they cannot be told apart.
func byPlace[T any](rows []T, ref func(T) shard.Ref) map[string]T {
	found := map[string]T{}
	for _, row := range rows {
		at := place(ref(row))
		if _, taken := found[at]; taken {
			row = *new(T)
		}
		found[at] = row
	}
	return found
}
