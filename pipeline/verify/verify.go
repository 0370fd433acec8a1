// Package verify reads back all that a run has produced.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// A Report is what was read, and what was wrong with it.
type Report struct {
	Artifacts int64    `json:"artifacts"`
	Bytes     int64    `json:"bytes"`
	Documents int64    `json:"documents"`
	Problems  []string `json:"problems"`
}

// atOnce is how many pieces are in memory.
const atOnce = 4

type verifier struct {
	store *store.Store
	group errgroup.Group

	mu sync.Mutex
	Report
}

// Run checks checksums, indexes and counts. A damaged blob is removed by being read,
// so a run of the same spec then rebuilds it. The error is for a check that could not be made.
func Run(ctx context.Context, s *store.Store, results *runstore.Results) (Report, error) {
	v := &verifier{store: s}
	v.group.SetLimit(atOnce)
	for _, path := range results.Damaged {
		v.problemf("the record %s is missing or damaged", path)
	}
	tokenizer := results.Spec.Tokenizer
	if !tokenizer.IsZero() {
		v.blob(ctx, "the tokenizer", tokenizer.File)
	}
	for name, packed := range results.Corpora {
		if err := v.corpus(ctx, name, packed, tokenizer); err != nil {
			return Report{}, errors.Join(err, v.group.Wait())
		}
	}
	if results.Model != nil {
		for name, blob := range results.Model.Files {
			v.blob(ctx, "model/"+name, blob)
		}
	}
	err := v.group.Wait()
	slices.Sort(v.Problems)
	return v.Report, err
}

func (v *verifier) problemf(format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
}

// settle counts the blobs that were read. It records damage as a problem, and returns any other error.
func (v *verifier) settle(place string, err error, blobs ...artifact.Blob) error {
	if errors.Is(err, store.ErrCorrupt) {
		v.problemf("%s is missing or fails its checksum", place)
		err = nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, blob := range blobs {
		v.Artifacts, v.Bytes = v.Artifacts+1, v.Bytes+blob.Size
	}
	return err
}

func (v *verifier) blob(ctx context.Context, place string, blob artifact.Blob) {
	v.group.Go(func() error { return v.settle(place, v.store.Copy(ctx, io.Discard, blob), blob) })
}

func (v *verifier) corpus(ctx context.Context, name string, packed run.Packed, tokenizer run.Tokenizer) error {
	listing, err := artifacts.GetListing(ctx, v.store, packed.Listing)
	if settled := v.settle(name+": the list of pieces", err, packed.Listing); err != nil {
		return settled
	}
	var documents, tokens int64
	for i, piece := range slices.Concat(listing.Pieces()) {
		documents, tokens = documents+piece.Documents, tokens+piece.Tokens
		v.group.Go(func() error { return v.piece(ctx, fmt.Sprintf("%s: piece %d", name, i+1), piece, tokenizer) })
	}
	if tokenizer.IsZero() {
		for _, shard := range listing.Shards {
			documents += shard.Counts.Kept
		}
	}
	for stage, found := range packed.Findings {
		if found.Student != nil {
			v.blob(ctx, fmt.Sprintf("%s: the student of %s", name, stage), found.Student.Model)
		}
	}
	if documents != packed.Kept || tokens != packed.Tokens {
		v.problemf("%s: its pieces hold %d documents and %d tokens, not %d and %d", name, documents, tokens, packed.Kept,
			packed.Tokens)
	}
	for _, shard := range listing.Shards {
		seen := map[artifact.Blob]bool{{}: true}
		for _, blob := range shard.Trail.Blobs() {
			if !seen[blob] {
				seen[blob] = true
				v.blob(ctx, fmt.Sprintf("%s: the trail of shard %s", name, shard.At), blob)
			}
		}
	}
	found, whole := run.Counts{Read: documents, Dropped: map[string]int64{}}, true
	for i, blob := range listing.Drops() {
		drops, err := artifacts.GetRows[shard.Drop](ctx, v.store, blob)
		whole = whole && err == nil
		if v.settle(fmt.Sprintf("%s: list %d of drops", name, i+1), err, blob) != nil {
			return err
		}
		found.CountDrops(drops)
	}
	if whole && (found.Read != packed.Read || !maps.Equal(found.Dropped, packed.Dropped)) {
		v.problemf("%s: %d documents are listed, with the drops %v, not %d with %v", name, found.Read, found.Dropped,
			packed.Read, packed.Dropped)
	}
	v.Documents += packed.Read
	return nil
}

func (v *verifier) piece(ctx context.Context, place string, piece run.Piece, tokenizer run.Tokenizer) error {
	ids, err := artifacts.GetPiece(ctx, v.store, piece)
	if err == nil {
		fault := ids.Check(tokenizer.Size, tokenizer.EODID)
		if fault == nil && (int64(len(ids.Lengths)) != piece.Documents || int64(len(ids.Bin)/ids.Type.Size()) != piece.Tokens) {
			fault = errors.New("it does not hold the documents and tokens that are listed for it")
		}
		if fault != nil {
			v.problemf("%s: %v", place, fault)
		}
	}
	return v.settle(place, err, piece.Bin, piece.Idx)
}
