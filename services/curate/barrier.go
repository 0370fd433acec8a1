package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// hold parks a signed shard in the store until its corpus is grouped.
func hold(ctx context.Context, job *worker.Job, e event.Shard) error {
	if err := job.Report(ctx); err != nil {
		return err
	}
	if _, err := job.Run.Signed(job.Corpus).At(e.At).PutIfAbsent(ctx, e); err != nil || e.Rebuilds == 0 {
		return err
	}
	// A shard that is being rebuilt may arrive after the others were released.
	missed, err := job.Run.AllSigned(e.Corpus).Get(ctx)
	if missed == nil {
		return err
	}
	return job.Publish(ctx, event.CorpusSigned{Place: wholeCorpus(e.Place), Only: &e.At, Rebuild: e.Rebuild})
}

func wholeCorpus(place event.Place) event.Place {
	place.Shard = "all"
	return place
}

// await finds out when a corpus has all its signatures, and those before it have theirs.
func await(ctx context.Context, job *worker.Job, e event.SignaturesAwaited) (err error) {
	if e.From.File < len(job.Corpus.Files) {
		if e.From, err = worker.Gather(ctx, job, job.Run.Signed(job.Corpus), e.From); err != nil {
			return err
		}
		return job.Publish(ctx, e)
	}
	for _, name := range job.Corpus.Dedup().Earlier {
		if err := job.Await(ctx, func() (bool, error) {
			signed, signedErr := job.Run.AllSigned(name).Get(ctx)
			reused, err := job.Run.Packed(name).Get(ctx)
			return signed != nil || reused != nil, errors.Join(signedErr, err)
		}); err != nil {
			return err
		}
	}
	if err := job.Run.AllSigned(e.Corpus).Put(ctx, true); err != nil {
		return err
	}
	return job.Publish(ctx, event.CorpusSigned{Place: wholeCorpus(e.Place)})
}

// A source is a shard that may hold originals.
type source struct {
	Corpus string `json:"corpus,omitzero"` // empty for the one that is grouped
	File   int    `json:"file"`
	run.Signature
}

func sourcesOf(corpus string, shards []event.Shard) (sources []source) {
	for _, e := range shards {
		sources = append(sources, source{corpus, e.At.File, e.Trail.Signature})
	}
	return sources
}

// release groups a corpus, and sends each of its shards on with its suspects.
func (s *Service) release(ctx context.Context, job *worker.Job, e event.CorpusSigned) error {
	shards, err := job.Run.Signed(job.Corpus).All(ctx)
	if err != nil {
		return err
	}
	earlier, err := s.earlier(ctx, job)
	if err != nil {
		return err
	}
	settings, sources := job.Corpus.Dedup(), slices.Concat(earlier, sourcesOf("", shards))
	suspects, reused, err := store.Once(ctx, s.Store, keys.Group(settings, sources), func() (grouped, error) {
		if len(sources) >= 100 { // fewer take seconds
			job.Notes(ctx)(fmt.Sprintf("looking for copies among %d shards", len(sources)))
		}
		return s.group(ctx, settings, sources, len(earlier))
	})
	if err != nil {
		return s.mend(ctx, job, sources, err)
	}
	var next []event.Event
	for i, shard := range shards {
		shard.Suspects, shard.Rebuild = suspects[i], e.Rebuild
		if e.Only == nil || *e.Only == shard.At {
			next = append(next, shard)
		}
	}
	job.Metrics.Reused = reused
	return job.Report(ctx, next...)
}

// earlier returns the shards of the corpora that the job's is compared with.
func (s *Service) earlier(ctx context.Context, job *worker.Job) (sources []source, err error) {
	for _, name := range job.Corpus.Dedup().Earlier {
		packed, err := job.Run.Packed(name).Get(ctx)
		var signed []event.Shard
		var listing run.Listing
		if packed != nil {
			listing, err = artifacts.GetListing(ctx, s.Store, packed.Listing)
		} else if err == nil {
			signed, err = job.Run.Signed(job.Run.Corpus(name)).All(ctx)
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, sourcesOf(name, signed)...)
		for _, shard := range listing.Shards {
			sources = append(sources, source{name, shard.At.File, shard.Trail.Signature})
		}
	}
	return sources, nil
}

// mend handles an error of work that read other shards.
// If an artifact was damaged, it requests a rebuild of the files that lack artifacts,
// and returns an error that is worth retrying.
func (s *Service) mend(ctx context.Context, job *worker.Job, sources []source, cause error) error {
	if !errors.Is(cause, store.ErrCorrupt) {
		return cause
	}
	for _, source := range sources {
		whole, err := s.Store.Has(ctx, source.Blobs()...)
		if !whole && err == nil {
			place := event.Place{Run: job.Run.ID, Corpus: cmp.Or(source.Corpus, job.Corpus.Name)}
			err = job.Publish(ctx, event.PlanSource(place, source.File, event.Rebuild{Rebuilds: 1, FoundBy: "the search for originals"}))
		}
		if err != nil {
			return err
		}
	}
	return errors.New("an artifact that dedup compares with is damaged, and is being rebuilt")
}

// grouped has, for each shard of a corpus, its rows of [suspicion].
type grouped []artifact.Blob

func (g grouped) Blobs() []artifact.Blob { return g }
