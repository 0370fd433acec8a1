package curate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/shardfile"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/curate/shingle"
)

// dedup compares each suspected copy with the full text of its original,
// so that no document is dropped on an estimate alone.
func (s *Service) dedup(ctx context.Context, job *worker.Job, e event.Shard) error {
	settings, suspects := job.Corpus.Dedup(), e.Suspects
	result, reused := run.StageResult{Docs: e.Docs, Counts: run.Counts{Read: e.Counts.Kept, Kept: e.Counts.Kept}}, true
	if suspects.Size > 0 {
		var err error
		result, reused, err = store.Once(ctx, s.Store, keys.Dedup(settings, e.Docs, suspects), func() (run.StageResult, error) {
			return s.withoutCopies(ctx, job, e.Docs, suspects)
		})
		if err != nil {
			return err
		}
	}
	job.Metrics.SetStageResult(e.Docs, result.Counts, reused)
	e.Suspects = artifact.Blob{}
	return job.Report(ctx, e.With(result).Next())
}

func (s *Service) withoutCopies(ctx context.Context, job *worker.Job, docs, suspects artifact.Blob) (run.StageResult, error) {
	suspicions, err := artifacts.GetRows[suspicion](ctx, s.Store, suspects)
	if err != nil {
		return run.StageResult{}, err
	}
	data, err := s.Store.Get(ctx, docs)
	if err != nil {
		return run.StageResult{}, err
	}
	t := &trial{least: job.Corpus.Dedup().Similarity, originals: newOriginals(s.Store), texts: map[int64]string{}, drops: map[int64]shard.Drop{}}
	var sources []source
	for _, suspicion := range suspicions {
		sources = append(sources, suspicion.Source)
		slices.SortFunc(suspicion.Pairs, func(a, b pair) int { return cmp.Compare(a.Original, b.Original) })
		for _, pair := range suspicion.Pairs {
			t.texts[pair.Copy] = ""
		}
	}
	err = shardfile.Texts(data, func(at int64, text string) {
		if _, suspect := t.texts[at]; suspect {
			t.texts[at] = text
		}
	})
	for rank := 0; rank < mostOriginals && err == nil; rank++ {
		err = t.round(ctx, suspicions, rank)
	}
	if err != nil {
		return run.StageResult{}, s.mend(ctx, job, sources, err)
	}
	return s.sift(ctx, data, func(at int64, doc shard.Document) shard.Verdict {
		drop := t.drops[at]
		drop.Ref = doc.Ref
		return shard.Verdict{Keep: doc, Drop: drop}
	})
}

// A trial decides which of a shard's suspects are copies.
type trial struct {
	least     float64 // zero for exact dedup
	originals *originals
	texts     map[int64]string
	scratch   sync.Pool

	mu    sync.Mutex
	drops map[int64]shard.Drop
}

// round compares each suspect that is left with one original.
func (t *trial) round(ctx context.Context, suspicions []suspicion, rank int) error {
	comparisons, comparing := errgroup.WithContext(ctx)
	comparisons.SetLimit(store.AtOnce)
	for _, suspicion := range suspicions {
		for _, pair := range suspicion.Pairs {
			if pair.Rank == rank && comparing.Err() == nil {
				comparisons.Go(func() error { return t.try(comparing, suspicion.Source, pair) })
			}
		}
	}
	return cmp.Or(comparisons.Wait(), ctx.Err())
}

func (t *trial) try(ctx context.Context, from source, p pair) error {
	t.mu.Lock()
	_, decided := t.drops[p.Copy]
	t.mu.Unlock()
	if decided {
		return nil
	}
	original, err := t.originals.get(ctx, from.Signature, p.Original)
	if err != nil {
		return err
	}
	original.Metadata = nil
	name := strings.TrimSpace(from.Corpus + " " + original.String())
	drop := shard.Drop{Reason: "duplicate", Detail: "it is the same as " + name, CopyOf: &shard.Original{Corpus: from.Corpus, Ref: original.Ref, Similarity: 1}}
	if text := t.texts[p.Copy]; text != original.Text {
		similarity := t.similarity(text, original.Text)
		if t.least == 0 || similarity < t.least {
			return nil
		}
		drop.CopyOf.Similarity = math.Round(1000*similarity) / 1000
		drop.Reason, drop.Detail = "near_duplicate", fmt.Sprintf("its similarity to %s is %g", name, drop.CopyOf.Similarity)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drops[p.Copy] = drop
	return nil
}

func (t *trial) similarity(a, b string) float64 {
	type scratch struct {
		shingle.Sets
		a, b []byte
	}
	s, pooled := t.scratch.Get().(*scratch)
	if !pooled {
		s = new(scratch)
	}
	defer t.scratch.Put(s)
	s.a, s.b = fold(s.a, a), fold(s.b, b)
	return s.Similarity(s.a, s.b)
}
