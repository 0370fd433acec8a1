package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"nuruk/infra/clock"
	"nuruk/infra/store"
	"nuruk/schemas/run"
)

// thousand spreads a corpus's records over folders of a thousand files.
func thousand(file int) string { return strconv.Itoa(file / 1000) }

// ShardCount is how many shards ingest cut from a file of a corpus.
func (r *Run) ShardCount(corpus string, file int) store.Record[int] {
	return record[int](r, "corpora", corpus, "files", thousand(file), strconv.Itoa(file))
}

// Shard is the one result of a shard that the run counts.
func (r *Run) Shard(corpus string, at run.Cursor) store.Record[run.PackedShard] {
	return record[run.PackedShard](r, "corpora", corpus, "shards", thousand(at.File), at.String())
}

// Shards returns the records of the shards that a corpus has so far.
func (r *Run) Shards(ctx context.Context, corpus string) (records []store.Record[run.PackedShard], err error) {
	for object, err := range r.store.Walk(ctx, "runs/"+r.ID+"/corpora/"+corpus+"/shards") {
		if err != nil {
			return nil, err
		}
		records = append(records, store.At[run.PackedShard](r.store, object.Record()))
	}
	return records, nil
}

// ErrNotYet means that a record was still missing at the deadline.
var ErrNotYet = errors.New("not yet")

// Follow passes take a corpus's shards in order from a place on, waiting for each. It returns where it stopped.
func (r *Run) Follow(ctx context.Context, corpus *run.Corpus, at run.Cursor, deadline time.Time, take func(run.PackedShard) error) (run.Cursor, error) {
	for ; at.File < len(corpus.Files); at = (run.Cursor{File: at.File + 1}) {
		count := r.ShardCount(corpus.Name, at.File)
		for known := (*int)(nil); known == nil || at.Shard < *known; {
			var shard *run.PackedShard
			// A file's shards can come before their count does.
			err := await(ctx, deadline, func() (done bool, err error) {
				if known == nil {
					known, err = count.Get(ctx)
				}
				if err == nil && (known == nil || at.Shard < *known) {
					shard, err = r.Shard(corpus.Name, at).Get(ctx)
				}
				return shard != nil || known != nil && at.Shard == *known, err
			})
			if shard != nil {
				err = take(*shard)
			}
			if err != nil {
				return at, err
			} else if shard != nil {
				at.Shard++
			}
		}
	}
	return at, nil
}

// await looks ever less often.
func await(ctx context.Context, deadline time.Time, look func() (done bool, err error)) error {
	for start := time.Now(); ; {
		if done, err := look(); done || err != nil {
			return err
		}
		if time.Now().After(deadline) || !clock.Sleep(ctx, 20*time.Millisecond+time.Since(start)/15) {
			return cmp.Or(ctx.Err(), ErrNotYet)
		}
	}
}

// Stretch is the shards that pack has gathered from a place on.
func (r *Run) Stretch(corpus string, from run.Cursor) store.Record[run.Stretch] {
	return record[run.Stretch](r, "corpora", corpus, "stretches", from.String())
}

// Collected returns all the shards of a corpus that this run has built, in order.
func (r *Run) Collected(ctx context.Context, corpus *run.Corpus) (shards []run.PackedShard, err error) {
	for at := (run.Cursor{}); at.File < len(corpus.Files); {
		stretch, err := r.Stretch(corpus.Name, at).Get(ctx)
		if stretch == nil {
			return nil, cmp.Or(err, fmt.Errorf("the list of %s's shards from %s %w", corpus.Name, at, store.ErrCorrupt))
		}
		shards, at = append(shards, stretch.Shards...), stretch.Next
	}
	return shards, nil
}
