package pack

import (
	"context"
	"errors"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// collect waits until a corpus has all its shards, and then stores it as packed.
func (s *Service) collect(ctx context.Context, job *worker.Job, e event.CorpusAwaited) (err error) {
	if e.From, err = worker.Gather(ctx, job, job.Run.Shards(job.Corpus), e.From); err != nil {
		return err
	} else if e.From.File < len(job.Corpus.Files) {
		return job.Publish(ctx, e)
	}
	packed, err := s.finish(ctx, job)
	if err == nil && packed.Stopped == "" { // otherwise the next run tries it again
		err = errors.Join(
			store.ManifestAt[run.Packed](s.Store, keys.Corpus(job.Run.Spec, job.Corpus)).Put(ctx, packed),
			store.ManifestAt[bool](s.Store, keys.Replies(job.Corpus)).Put(ctx, true))
	}
	if err != nil {
		return err
	}
	return job.Publish(ctx, event.CorpusPacked{Place: e.Place, Packed: packed})
}

func (s *Service) finish(ctx context.Context, job *worker.Job) (packed run.Packed, err error) {
	shards, err := job.Run.Shards(job.Corpus).All(ctx)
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
	packed.BuiltBy = run.Builder{Run: job.Run.ID, Corpus: job.Corpus.Name}
	if stop != nil {
		packed.Stopped = stop.Cause
	}
	if job.Run.Tokenizer.IsZero() {
		packed.Content = artifact.KeyOf("texts", run.Listing{Shards: shards}.Kept())
	}
	if err == nil && stop == nil {
		packed.Findings, err = s.findings(ctx, job, shards)
	}
	if err == nil {
		packed.ComparedWith, err = comparedWith(ctx, job)
	}
	return packed, err
}

// comparedWith returns [run.Packed.ComparedWith].
func comparedWith(ctx context.Context, job *worker.Job) (map[string]artifact.Key, error) {
	dedup := job.Corpus.Dedup()
	if dedup == nil || dedup.Earlier == nil {
		return nil, nil
	}
	contents := map[string]artifact.Key{}
	for _, name := range dedup.Earlier {
		earlier, err := job.AwaitPacked(ctx, name)
		if err != nil {
			return nil, err
		}
		contents[name] = earlier.Content
	}
	return contents, nil
}

func (s *Service) join(ctx context.Context, shards []run.PackedShard, validates bool) (packed run.Packed, err error) {
	if validates {
		if shards, err = s.holdOutAtLeastOne(ctx, shards); err != nil {
			return packed, err
		}
	}
	for _, shard := range shards {
		train, validation := shard.Split.Train, shard.Split.Validation
		packed.Counts = packed.Plus(shard.Counts)
		packed.Tokens += train.Tokens + validation.Tokens
		packed.ValidationTokens += validation.Tokens
	}
	listing := run.Listing{Shards: shards}
	train, validation := listing.Pieces()
	packed.Content = artifact.KeyOf("ids", train, validation)
	packed.Listing, err = artifacts.PutListing(ctx, s.Store, listing)
	return packed, err
}
