// Package pack gathers a run's tokenized shards into Megatron datasets, holds
// out documents for validation, and blends the corpora.
package pack

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Service is the pack service.
type Service struct {
	Store *store.Store

	collectors sync.Map // by run and corpus
}

// Routes leads from shards to corpora, and from those to the dataset.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{
		worker.OnShard(run.StagePack, runtime.GOMAXPROCS(0), s.shard),
		worker.On("pack", 1, func(ctx context.Context, job *worker.Job, _ event.SourceIngested) error { return s.corpus(ctx, job) }),
		worker.On("pack", 1, s.dataset),
	}
}

// shard pins the result that the run counts for a shard.
func (s *Service) shard(ctx context.Context, job *worker.Job, e event.Shard) error {
	split, reused, err := store.Once(ctx, s.Store, job.Run.SplitKey(e.Tokens), func() (run.Split, error) {
		return s.split(ctx, e.Tokens, byShare(job.Run.Validation))
	})
	if err != nil {
		return err
	}
	e.Trail.Kept = e.Docs
	if _, err := job.Run.Shard(e.Corpus, e.Shard).Pin(ctx, run.PackedShard{Split: split, Counts: e.Counts, Drops: e.Drops, Trail: e.Trail}); err != nil {
		return err
	}
	// The shard that stopped a corpus ends the run, now that its replies are there to look at.
	if stop, err := stopOf(ctx, job); err != nil {
		return err
	} else if stop != nil && stop.Shard == e.Shard && !job.Corpus.Optional {
		return worker.Permanent(stopError(stop.Cause))
	}
	job.Metrics = event.Metrics{Reused: reused, Bytes: e.Tokens.Bin.Size, Read: e.Counts.Kept, Kept: e.Counts.Kept, Tokens: e.Tokens.Tokens}
	return s.corpus(ctx, job)
}

// corpus announces the job's corpus if its last shard has come.
func (s *Service) corpus(ctx context.Context, job *worker.Job) error {
	packed, err := job.Run.Packed(job.Corpus.Name).Get(ctx)
	if packed == nil && err == nil {
		packed, err = s.collect(ctx, job)
	}
	if packed == nil || err != nil {
		return err
	}
	if packed.Stopped == "" { // otherwise the next run tries it again
		if err := errors.Join(
			store.ManifestAt[run.Packed](s.Store, job.Run.CorpusKey(job.Corpus)).Put(ctx, *packed),
			store.ManifestAt[bool](s.Store, job.Corpus.RepliesKey()).Put(ctx, true),
		); err != nil {
			return err
		}
	}
	return job.Publish(ctx, event.CorpusPacked{Place: event.Place{Run: job.Run.ID, Corpus: job.Corpus.Name}, Packed: *packed})
}

// collect returns nil while a shard is missing.
func (s *Service) collect(ctx context.Context, job *worker.Job) (*run.Packed, error) {
	id := [2]string{job.Run.ID, job.Corpus.Name}
	c, _ := s.collectors.LoadOrStore(id, new(collector))
	shards, complete, err := c.(*collector).advance(ctx, job.Run, job.Corpus)
	if !complete {
		return nil, err
	}
	defer s.collectors.Delete(id)
	stop, err := stopOf(ctx, job)
	if stop != nil {
		shards, err = s.dropAll(ctx, shards)
	}
	if err != nil {
		return nil, err
	}
	packed, err := s.join(ctx, shards, job.Run.Validation > 0)
	if packed.BuiltBy = (run.Builder{Run: job.Run.ID, Corpus: job.Corpus.Name}); stop != nil {
		packed.Stopped = stop.Cause
	}
	if err == nil {
		packed, err = job.Run.Packed(job.Corpus.Name).Pin(ctx, packed)
	}
	return &packed, err
}

func (s *Service) join(ctx context.Context, shards []run.PackedShard, validates bool) (packed run.Packed, err error) {
	if validates {
		if shards, err = s.holdOutAtLeastOne(ctx, shards); err != nil {
			return packed, err
		}
	}
	var listing run.Listing
	for _, shard := range shards {
		train, validation := shard.Split.Train, shard.Split.Validation
		if train.Documents > 0 {
			listing.Train = append(listing.Train, train)
		}
		if validation.Documents > 0 {
			listing.Validation = append(listing.Validation, validation)
		}
		listing.Drops = append(listing.Drops, shard.Drops...)
		packed.Counts = packed.Plus(shard.Counts)
		packed.Tokens += train.Tokens + validation.Tokens
		packed.ValidationTokens += validation.Tokens
	}
	packed.Content = artifact.KeyOf("ids", listing.Train, listing.Validation)
	packed.Listing, err = s.Store.PutListing(ctx, listing)
	return packed, err
}

// dataset judges a packed corpus, and blends them all if it is the last.
func (s *Service) dataset(ctx context.Context, job *worker.Job, e event.CorpusPacked) error {
	results, err := job.Run.Results(ctx)
	if err != nil {
		return err
	}
	// Each is judged, since another's event may still be on its way.
	for _, corpus := range job.Run.Corpora {
		if packed, ok := results.Corpora[corpus.Name]; ok {
			if err := judge(corpus, packed); err != nil && corpus.Name != e.Corpus {
				return nil
			} else if err != nil && packed.Stopped != "" {
				return worker.Permanent(err)
			} else if err != nil {
				return worker.Permanent(fmt.Errorf("%w%s", err, s.firstDrop(ctx, packed)))
			}
		}
	}
	if len(results.Corpora) < len(job.Run.Corpora) {
		return nil
	}
	parts, err := Blend(job.Run.Spec, results.Corpora)
	if err != nil {
		return worker.Permanent(err)
	}
	if parts, err = job.Run.Blend().Pin(ctx, parts); err != nil {
		return err
	}
	return job.Publish(ctx, event.DatasetPacked{Place: event.Place{Run: job.Run.ID}, Blend: parts})
}
