package store

import (
	"bytes"
	"cmp"
	"context"

	"github.com/go-json-experiment/json"

	"nuruk/internal/schemas/artifact"
	"nuruk/internal/schemas/megatron"
	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

// PutRows stores rows as a .jsonl.zst blob. No rows make the zero blob.
func PutRows[T any](ctx context.Context, s *Store, rows []T) (artifact.Blob, error) {
	data, err := shard.Encode(rows)
	if data == nil || err != nil {
		return artifact.Blob{}, err
	}
	return s.Put(ctx, data)
}

// GetRows returns what [PutRows] stored.
func GetRows[T any](ctx context.Context, s *Store, blob artifact.Blob) ([]T, error) {
	if blob == (artifact.Blob{}) {
		return nil, nil
	}
	data, err := s.Get(ctx, blob)
	if err != nil {
		return nil, err
	}
	return shard.Decode[T](data)
}

// PutSifted stores the documents that a stage kept and dropped, and counts them.
func (s *Store) PutSifted(ctx context.Context, sifted shard.Sifted) (run.Sifted, error) {
	var kept shard.Writer
	if err := kept.AddAll(sifted.Kept); err != nil {
		return run.Sifted{}, err
	}
	return s.PutWritten(ctx, &kept, sifted.Drops)
}

// PutWritten is [Store.PutSifted] for documents that are in a writer, which it finishes.
func (s *Store) PutWritten(ctx context.Context, kept *shard.Writer, drops []shard.Drop) (run.Sifted, error) {
	result := run.Sifted{Counts: run.Counts{Read: int64(kept.Documents), Kept: int64(kept.Documents), Dropped: map[string]int64{}}}
	result.Counts.CountDrops(drops)
	var err error
	if data := kept.Finish(); data != nil {
		if result.Docs, err = s.Put(ctx, data); err != nil {
			return result, err
		}
	}
	result.Drops, err = PutRows(ctx, s, drops)
	return result, err
}

// PutPiece stores ids as a .bin and an .idx blob. No documents make the zero piece.
func (s *Store) PutPiece(ctx context.Context, ids *megatron.Dataset) (piece run.Piece, err error) {
	if len(ids.Lengths) == 0 {
		return piece, nil
	}
	piece = run.Piece{Documents: int64(len(ids.Lengths)), Tokens: int64(len(ids.Bin) / ids.Type.Size())}
	var index bytes.Buffer
	if err := ids.Write(&index); err != nil {
		return piece, err
	}
	if piece.Idx, err = s.Put(ctx, index.Bytes()); err != nil {
		return piece, err
	}
	piece.Bin, err = s.Put(ctx, ids.Bin)
	return piece, err
}

// GetIndex returns the index of a piece that has documents.
func (s *Store) GetIndex(ctx context.Context, piece run.Piece) (megatron.Index, error) {
	data, err := s.Get(ctx, piece.Idx)
	if err != nil {
		return megatron.Index{}, err
	}
	return megatron.ParseIndex(data)
}

// GetPiece returns the ids of a piece that has documents. It reads both blobs even if the first is damaged.
func (s *Store) GetPiece(ctx context.Context, piece run.Piece) (*megatron.Dataset, error) {
	index, indexErr := s.GetIndex(ctx, piece)
	bin, err := s.Get(ctx, piece.Bin)
	return &megatron.Dataset{Index: index, Bin: bin}, cmp.Or(indexErr, err)
}

// PutListing stores the listing of a packed corpus.
func (s *Store) PutListing(ctx context.Context, listing run.Listing) (artifact.Blob, error) {
	data, err := json.Marshal(listing)
	if err != nil {
		return artifact.Blob{}, err
	}
	return s.Put(ctx, data)
}

// GetListing returns what [Store.PutListing] stored.
func (s *Store) GetListing(ctx context.Context, blob artifact.Blob) (listing run.Listing, err error) {
	data, err := s.Get(ctx, blob)
	if err != nil {
		return listing, err
	}
	return listing, json.Unmarshal(data, &listing)
}

// FindPacked returns a corpus that is packed and whole, or nil.
func (s *Store) FindPacked(ctx context.Context, key artifact.Key) (*run.Packed, error) {
	packed, err := Find[run.Packed](ctx, s, key)
	if packed == nil {
		return nil, err
	}
	return s.IfWhole(ctx, packed)
}

// IfWhole returns a packed corpus if all its blobs are there, and otherwise nil.
func (s *Store) IfWhole(ctx context.Context, packed *run.Packed) (*run.Packed, error) {
	listing, err := s.GetListing(ctx, packed.Listing)
	if err != nil {
		return nil, UnlessCorrupt(err)
	}
	if whole, err := s.Has(ctx, listing.Blobs()...); !whole {
		return nil, err
	}
	return packed, nil
}

// FindCorpus returns what a run of a spec can take for a corpus without building it, or nil.
func (s *Store) FindCorpus(ctx context.Context, spec *run.Spec, corpus *run.Corpus) (*run.Packed, error) {
	if kept := spec.KeptCorpus(corpus.Name); kept != nil {
		return s.IfWhole(ctx, kept)
	}
	built, err := s.FindPacked(ctx, spec.CorpusKey(corpus))
	if built == nil || corpus.AsksAgain(*built) {
		return nil, err
	}
	return built, nil
}
