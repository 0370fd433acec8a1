// Package pack gathers a run's tokenized shards into Megatron datasets, holds
// out documents for validation, and blends the corpora.
package pack

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/pii"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Service is the pack service.
type Service struct {
	Store *store.Store
}

// Routes leads from shards to corpora, and from those to the dataset.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{
		worker.OnShard("pack", run.StagePack, runtime.GOMAXPROCS(0), s.shard),
		worker.On("pack", 1, s.collect).Harmless(),
		worker.On("pack", 1, s.dataset),
	}
}

// shard stores the one result that the run counts for a shard.
func (s *Service) shard(ctx context.Context, job *worker.Job, e event.Shard) error {
	key := keys.Split(job.Run.Spec, e.Tokens, e.Trail.SourceTokens)
	split, reused, err := store.Once(ctx, s.Store, key, func() (run.Split, error) {
		return s.split(ctx, e.Tokens, e.Trail.SourceTokens, byShare(job.Run.Validation))
	})
	if err != nil {
		return err
	}
	job.Metrics = event.Metrics{
		Reused: reused,
		Bytes:  e.Tokens.Bin.Size,
		Read:   e.Counts.Kept,
		Kept:   e.Counts.Kept,
		Tokens: e.Tokens.Tokens,
	}
	if err := job.Report(ctx); err != nil {
		return err
	}
	e.Trail.Kept = e.Docs
	if _, err := job.Run.Shards(job.Corpus).
		At(e.At).
		PutIfAbsent(ctx, run.PackedShard{At: e.At, Split: split, Counts: e.Counts, Drops: e.Drops, Trail: e.Trail}); err != nil {
		return err
	}
	// The shard that stopped a corpus ends the run, now that its replies are there to look at.
	stop, err := stopOf(ctx, job)
	if stop != nil && stop.Shard == e.Shard && !job.Corpus.Optional {
		return worker.Permanent(stopError(stop.Cause))
	}
	return err
}

// dataset judges a packed corpus, and blends them all if it is the last.
func (s *Service) dataset(ctx context.Context, job *worker.Job, e event.CorpusPacked) error {
	if kept := job.Run.KeptCorpus(e.Corpus); kept != nil && kept.Content != e.Content {
		return worker.Permanent(errors.New("what its training began with is damaged, and cannot be made again as it was; " +
			"restore the store, or start the training again with nuruk run --rebuild"))
	}
	packed, err := job.Run.Packed(e.Corpus).PutIfAbsent(ctx, e.Packed)
	if err != nil {
		return err
	}
	if err := judge(*job.Corpus, packed); err != nil && packed.Stopped != "" {
		return worker.Permanent(err)
	} else if err != nil {
		return worker.Permanent(fmt.Errorf("%w%s", err, s.firstDrop(ctx, packed, pii.MaskerOf(job.Corpus))))
	}
	if all, err := job.Run.AllPacked(ctx); !all {
		return err
	}
	results, err := job.Run.Results(ctx)
	if err != nil ||
		slices.ContainsFunc(job.Run.Corpora, func(c run.Corpus) bool { return judge(c, results.Corpora[c.Name]) != nil }) {
		return err // that corpus's own event fails the run
	}
	parts, err := job.Run.Spec.Blend(results.Corpora)
	if err != nil {
		return worker.Permanent(err)
	}
	if parts, err = job.Run.Blend().PutIfAbsent(ctx, parts); err != nil {
		return err
	}
	return job.Publish(ctx, event.DatasetPacked{Place: event.Place{Run: job.Run.ID}, Blend: parts})
}
