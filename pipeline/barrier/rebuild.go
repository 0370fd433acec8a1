package barrier

import (
	"context"
	"errors"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
)

// An Input is what some work has read of another shard.
type Input struct {
	Corpus string
	File   int
	Blobs  []artifact.Blob
}

func inputsOf(shards []event.Shard) (inputs []Input) {
	for _, e := range shards {
		inputs = append(inputs, Input{e.Corpus, e.At.File, append(slices.Clone(e.Summary), e.Docs)})
	}
	return inputs
}

// Rebuild is for work that read other shards, and met a damaged artifact.
// It has the inputs that lack artifacts built again, and returns an error that is worth retrying.
func Rebuild(ctx context.Context, job *worker.Job, s *store.Store, inputs []Input) error {
	for _, input := range inputs {
		whole, err := s.Has(ctx, input.Blobs...)
		if !whole && err == nil {
			err = rebuild(ctx, job, input)
		}
		if err != nil {
			return err
		}
	}
	return errors.New("an artifact of another shard is damaged, and is being rebuilt")
}

func rebuild(ctx context.Context, job *worker.Job, input Input) error {
	place := event.Place{Run: job.Run.ID, Corpus: input.Corpus}
	foundBy := "a barrier of " + job.Corpus.Name
	packed, err := job.Run.Packed(input.Corpus).Get(ctx)
	if err != nil {
		return err
	}
	// A corpus that an earlier run built has no shards at this run's barriers, so one file alone would never pass them.
	if packed != nil && packed.BuiltBy.Run != job.Run.ID {
		return job.Publish(ctx, event.CorpusPlanned{Place: place, FoundBy: foundBy})
	}
	return job.Publish(ctx, event.PlanSource(place, input.File, event.Rebuild{Rebuilds: 1, FoundBy: foundBy}))
}
