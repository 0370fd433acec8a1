package dedup

import (
	"context"
	"strings"

	"github.com/zeebo/xxh3"

	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/shardfile"
	"nuruk/pipeline/sorted"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/services/curate/shingle"
)

// signOnce also reports whether the signature was there already.
func (s *Stage) signOnce(ctx context.Context, settings *run.Dedup, docs artifact.Blob) (run.Signature, bool, error) {
	return store.Once(ctx, s.Store, keys.Sign(settings, docs), func() (run.Signature, error) { return s.sign(ctx, settings, docs) })
}

// sign makes a record for each band of each document: the band, the document's row, and its sketch.
// The hash of the whole text is a band too, and for exact dedup the only one.
func (s *Stage) sign(ctx context.Context, settings *run.Dedup, docs artifact.Blob) (signature run.Signature, err error) {
	if docs.Size == 0 {
		return signature, nil
	}
	data, err := s.Store.Get(ctx, docs)
	if err != nil {
		return signature, err
	}
	var (
		search  = shingle.NewSearch(settings.Similarity)
		records []sorted.Record
		places  []int64
		folded  []byte
	)
	err = shardfile.Texts(data, func(at int64, text string) {
		row := uint64(len(places))
		places = append(places, at)
		if settings.Similarity == 0 {
			hash := xxh3.HashString128(text)
			records = append(records, sorted.Record{hash.Hi, row, hash.Lo})
			return
		}
		folded = fold(folded, text)
		minHash := shingle.Sign(folded)
		sketch := minHash.Sketch()
		records = append(records, sorted.Record{xxh3.Hash(folded), row, sketch[0], sketch[1]})
		for band := range search.Bands(&minHash) {
			records = append(records, sorted.Record{band, row, sketch[0], sketch[1]})
		}
	})
	signature.Format, signature.Docs = run.SignatureFormat, docs
	if err == nil {
		signature.Blocks, err = s.Store.Put(ctx, shardfile.BlocksOf(data, places))
	}
	if err == nil {
		signature.Bands, err = s.Store.Put(ctx, sorted.Encode(records))
	}
	return signature, err
}

// fold keeps the punctuation of a text that has little else, so that 5-3 is not a copy of 5/3.
func fold(buffer []byte, text string) []byte {
	buffer = shingle.Fold(buffer, text)
	if len(buffer) < shingle.Size {
		return append(buffer[:0], strings.Join(strings.Fields(text), "")...)
	}
	return buffer
}
