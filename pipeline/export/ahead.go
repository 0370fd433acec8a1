package export

import (
	"context"
	"errors"
	"hash"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"nuruk/infra/disk"
	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/run"
)

// worthAHeadStart is the size of a corpus, in bytes, above which writing it all at the end would be noticeably slow.
const worthAHeadStart = 64 << 20

// A draft is the start of a file, with the checksum of that much.
type draft struct {
	file   *disk.Draft
	sum    hash.Hash32
	size   int64
	pieces []run.Piece
}

func newDraft(dir string) (*draft, error) {
	file, err := disk.NewDraft(dir)
	return &draft{file: file, sum: crc32.NewIEEE()}, err
}

func (d *draft) Write(data []byte) (int, error) {
	_, _ = d.sum.Write(data)
	d.size += int64(len(data))
	return d.file.Write(data)
}

// A HeadStart writes .bin files while their run is still going, so that disk writes overlap with computation.
// It is only a guess at the dataset: [Out.Write] uses the parts that match, and reports any fault.
type HeadStart struct {
	stop    context.CancelFunc
	writers sync.WaitGroup

	mu     sync.Mutex
	drafts []*draft
}

// Begin follows a run's large corpora until the head start is used or discarded.
func Begin(ctx context.Context, s *store.Store, dir string, r *runstore.Run) *HeadStart {
	following, stop := context.WithCancel(ctx)
	h := &HeadStart{stop: stop}
	for _, corpus := range r.Corpora {
		if corpus.Bytes() >= worthAHeadStart {
			h.writers.Go(func() {
				_ = h.follow(following, r, &corpus, dir, func(d *draft, p run.Piece) error { return s.Copy(ctx, d, p.Bin) })
			})
		}
	}
	return h
}

func (h *HeadStart) follow(
	ctx context.Context, r *runstore.Run, corpus *run.Corpus, dir string, add func(*draft, run.Piece) error,
) error {
	var d *draft
	take := func(shard run.PackedShard) (err error) {
		piece := shard.Split.Train
		if piece.Documents == 0 {
			return nil
		} else if d == nil || d.size+piece.Bin.Size > FileSize {
			if d, err = newDraft(dir); err != nil {
				return err
			}
			h.mu.Lock()
			h.drafts = append(h.drafts, d)
			h.mu.Unlock()
		}
		d.pieces = append(d.pieces, piece)
		if err = add(d, piece); err != nil {
			d.pieces = nil
			d.file.Discard()
		}
		return err
	}
	at, err := run.Cursor{}, runstore.ErrNotYet
	for errors.Is(err, runstore.ErrNotYet) {
		at, err = r.Shards(corpus).Follow(ctx, at, time.Now().Add(time.Minute), take)
	}
	return err
}

// give lets each file continue from a draft that already holds its first pieces.
func (h *HeadStart) give(files []File) {
	h.stop()
	h.writers.Wait()
	unused := slices.Clone(h.drafts)
	for i, file := range files {
		starts := func(d *draft) bool {
			return len(d.pieces) > 0 && slices.Equal(d.pieces, file.pieces[:min(len(d.pieces), len(file.pieces))])
		}
		if at := slices.IndexFunc(unused, starts); at >= 0 {
			files[i].begun = unused[at]
			unused = slices.Delete(unused, at, at+1)
		}
	}
}

// Discard removes whatever has not been used.
func (h *HeadStart) Discard() {
	h.give(nil)
	for _, d := range h.drafts {
		d.file.Discard()
	}
}
