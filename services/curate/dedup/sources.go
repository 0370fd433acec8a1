package dedup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/barrier"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// A source is a shard that may hold originals.
type source struct {
	// Corpus is empty for the one that is being deduplicated, and Shard is then the shard's number in it.
	Corpus string `json:"corpus,omitzero"`
	Shard  int    `json:"shard,omitzero"`
	File   int    `json:"file"`
	run.Signature
	// drops lists the documents that an earlier corpus has dropped, at any stage.
	drops []artifact.Blob
}

// earlierSources returns the shards of the corpora that the job's is compared with.
func (s *Stage) earlierSources(ctx context.Context, job *worker.Job, settings *run.Dedup) (sources []source, err error) {
	for _, name := range settings.Earlier {
		packed, err := job.Run.Packed(name).Get(ctx)
		if packed == nil {
			return nil, cmp.Or(err, fmt.Errorf("the record of %s, which is packed, is missing", name))
		}
		listing, err := artifacts.GetListing(ctx, s.Store, packed.Listing)
		if err != nil {
			return nil, s.rebuildIfDamaged(ctx, job, []source{{Corpus: name, drops: packed.Blobs()}}, err)
		}
		for _, shard := range listing.Shards {
			from := source{Corpus: name, File: shard.At.File, Signature: shard.Trail.Signature, drops: shard.Drops}
			if shard.Counts.Kept == 0 {
				continue
			} else if from.Format != run.SignatureFormat { // a training has kept the corpus through an upgrade
				if from.Signature, _, err = s.signOnce(ctx, settings, from.Docs); err != nil {
					return nil, err
				}
			}
			sources = append(sources, from)
		}
	}
	return sources, nil
}

// droppedRows returns, for each source, the rows that its corpus has dropped since it was signed.
func (s *Stage) droppedRows(ctx context.Context, sources []source) ([]rowSet, error) {
	dropped := make([]rowSet, len(sources))
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, from := range sources {
		if from.drops == nil {
			continue
		}
		readers.Go(func() (err error) {
			key := keys.Group(&run.Dedup{}, "dropped", from.Docs, from.drops)
			dropped[i], _, err = store.Once(reading, s.Store, key, func() (rowSet, error) { return s.readDropped(reading, from) })
			return err
		})
	}
	return dropped, readers.Wait()
}

func (s *Stage) readDropped(ctx context.Context, from source) (rows rowSet, err error) {
	dropped := map[string]bool{}
	for _, blob := range from.drops {
		drops, err := artifacts.GetRows[shard.Drop](ctx, s.Store, blob)
		if err != nil {
			return nil, err
		}
		for _, drop := range drops {
			dropped[drop.Key()] = true
		}
	}
	docs, err := artifacts.GetRows[shard.Document](ctx, s.Store, from.Docs)
	for row, doc := range docs {
		if dropped[doc.Key()] {
			rows.add(row)
		}
	}
	return rows, err
}

// rebuildIfDamaged returns the error of work that read some sources. If one is damaged, it has it built again.
func (s *Stage) rebuildIfDamaged(ctx context.Context, job *worker.Job, sources []source, cause error) error {
	if !errors.Is(cause, store.ErrCorrupt) {
		return cause
	}
	var inputs []barrier.Input
	for _, from := range sources {
		corpus := cmp.Or(from.Corpus, job.Corpus.Name)
		inputs = append(inputs, barrier.Input{Corpus: corpus, File: from.File, Blobs: append(from.Blobs(), from.drops...)})
	}
	return barrier.Rebuild(ctx, job, s.Store, inputs)
}

// A rowSet has a bit for each document of a shard. Its zero value is empty.
type rowSet []byte

func (r rowSet) has(row int) bool { return row/8 < len(r) && r[row/8]&(1<<(row%8)) != 0 }

func (r *rowSet) add(row int) {
	*r = append(*r, make([]byte, max(row/8+1-len(*r), 0))...)
	(*r)[row/8] |= 1 << (row % 8)
}

// Blobs returns none, since the set is the whole manifest.
func (rowSet) Blobs() []artifact.Blob { return nil }
