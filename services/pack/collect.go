package pack

import (
	"context"
	"errors"
	"time"

	"nuruk/infra/ledger"
	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// One delivery of a corpus.awaited gathers so many shards, or waits for so long.
const (
	stretchShards = 1000
	stretchTime   = time.Minute
)

// collect finds out when a corpus has all its shards.
//
// It reads the run's records in input order, waiting for each. It stores them a
// stretch at a time, and hands its place on in the next event. So no counter is
// shared, and each record is read once however many workers there are.
func (s *Service) collect(ctx context.Context, job *worker.Job, e event.CorpusAwaited) error {
	job.Yield()
	stretch, err := gather(ctx, job, e.From)
	if err == nil {
		stretch, err = job.Run.Stretch(e.Corpus, e.From).Pin(ctx, stretch)
	}
	if err != nil {
		return err
	}
	if e.From = stretch.Next; e.From.File < len(job.Corpus.Files) {
		return job.Publish(ctx, e)
	}
	packed, err := s.finish(ctx, job)
	if err == nil && packed.Stopped == "" { // otherwise the next run tries it again
		err = errors.Join(
			store.ManifestAt[run.Packed](s.Store, job.Run.CorpusKey(job.Corpus)).Put(ctx, packed),
			store.ManifestAt[bool](s.Store, job.Corpus.RepliesKey()).Put(ctx, true))
	}
	if err != nil {
		return err
	}
	return job.Publish(ctx, event.CorpusPacked{Place: e.Place, Packed: packed})
}

func gather(ctx context.Context, job *worker.Job, from run.Cursor) (stretch run.Stretch, err error) {
	stretch.Next, err = job.Run.Follow(ctx, job.Corpus, from, time.Now().Add(stretchTime), func(shard run.PackedShard) error {
		if len(stretch.Shards) == stretchShards {
			return ledger.ErrNotYet
		}
		stretch.Shards = append(stretch.Shards, shard)
		return nil
	})
	switch {
	case !errors.Is(err, ledger.ErrNotYet):
		return stretch, err
	case stretch.Next == from:
		return stretch, worker.ErrContinue
	}
	return stretch, nil
}

func (s *Service) finish(ctx context.Context, job *worker.Job) (packed run.Packed, err error) {
	shards, err := job.Run.Collected(ctx, job.Corpus)
	if err != nil {
		return packed, err
	}
	stop, err := stopOf(ctx, job)
	if stop != nil {
		shards, err = s.dropAll(ctx, shards)
	}
	if err != nil {
		return packed, err
	}
	packed, err = s.join(ctx, shards, job.Run.Validation > 0)
	if packed.BuiltBy = (run.Builder{Run: job.Run.ID, Corpus: job.Corpus.Name}); stop != nil {
		packed.Stopped = stop.Cause
	}
	return packed, err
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
