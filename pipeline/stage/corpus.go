package stage

import (
	"context"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/barrier"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/sorted"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// This file takes the kinds that need the whole corpus through the barrier.

// Combiners returns one for each such kind, by name.
func (r *Runner) Combiners() map[string]barrier.Combiner {
	combiners := map[string]barrier.Combiner{}
	for _, kind := range r.Kinds {
		if kind.OpenCorpus != nil {
			combiners[kind.Name] = combiner{r.Store, kind}.combine
		}
	}
	return combiners
}

// A summary is a shard's, as a manifest.
type summary struct {
	Blob artifact.Blob `json:"summary,omitzero"`
}

func (s summary) Blobs() []artifact.Blob { return []artifact.Blob{s.Blob} }

func (r *Runner) summarize(ctx context.Context, job *worker.Job, kind Kind, s *run.Stage, e event.Shard) error {
	stored, reused, err := store.Once(ctx, r.Store, keys.Step(*s, "summarize", e.Docs), func() (made summary, err error) {
		processor, err := kind.OpenCorpus(*s)
		if err != nil {
			return made, err
		}
		docs, err := artifacts.GetRows[shard.Document](ctx, r.Store, e.Docs)
		if err != nil {
			return made, err
		}
		if data := processor.Summarize(docs); len(data) > 0 {
			made.Blob, err = r.Store.Put(ctx, data)
		}
		return made, err
	})
	if err != nil {
		return err
	}
	job.Metrics = event.Metrics{Reused: reused, Bytes: e.Docs.Size}
	return barrier.Hold(ctx, job, e, stored.Blob)
}

type combiner struct {
	store *store.Store
	kind  Kind
}

func (c combiner) combine(
	ctx context.Context, job *worker.Job, at run.Barrier, shards []event.Shard,
) (combined barrier.Combined, err error) {
	s, err := stageOf(job, c.kind, at.Stage)
	if err != nil {
		return nil, err
	}
	summaries := make([]artifact.Blob, len(shards))
	for i, e := range shards {
		summaries[i] = e.Summary[0]
	}
	key := keys.Step(*s, "combine", summaries)
	combined, job.Metrics.Reused, err = store.Once(ctx, c.store, key, func() (barrier.Combined, error) {
		processor, err := c.kind.OpenCorpus(*s)
		if err != nil {
			return nil, err
		}
		mergeKey := func(inputs ...any) artifact.Key { return keys.Step(*s, "merge", inputs) }
		return processor.Combine(ctx, sorted.NewSorter(c.store, mergeKey), summaries)
	})
	return combined, err
}

// open returns the processor for a shard of a kind that asks no LLM.
func (r *Runner) open(kind Kind, s *run.Stage, e event.Shard) (Processor, error) {
	if kind.OpenCorpus == nil {
		return kind.Open(*s)
	}
	processor, err := kind.OpenCorpus(*s)
	return applier{processor, r.Store, e.Combined}, err
}

// An applier is a [CorpusProcessor] for one shard, after the barrier.
type applier struct {
	processor CorpusProcessor
	store     *store.Store
	combined  artifact.Blob
}

func (a applier) Process(ctx context.Context, docs []shard.Document) (_ []shard.Verdict, err error) {
	var data []byte
	if a.combined.Size > 0 {
		if data, err = a.store.Get(ctx, a.combined); err != nil {
			return nil, err
		}
	}
	return a.processor.Apply(data, docs)
}
