package curate

import (
	"context"
	"strings"

	"github.com/zeebo/xxh3"

	"nuruk/pipeline/shardfile"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/services/curate/shingle"
	"nuruk/services/curate/sorted"
)

// sign makes a record for each band of each document: the band, the document's place, and its sketch.
// The hash of the whole text is a band too, and for exact dedup the only one.
func (s *Service) sign(ctx context.Context, settings *run.Dedup, docs artifact.Blob) (signature run.Signature, err error) {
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
		folded  []byte
	)
	err = shardfile.Texts(data, func(at int64, text string) {
		if settings.Similarity == 0 {
			hash := xxh3.HashString128(text)
			records = append(records, sorted.Record{hash.Hi, uint64(at), hash.Lo})
			return
		}
		folded = fold(folded, text)
		minHash := shingle.Sign(folded)
		sketch := minHash.Sketch()
		records = append(records, sorted.Record{xxh3.Hash(folded), uint64(at), sketch[0], sketch[1]})
		for band := range search.Bands(&minHash) {
			records = append(records, sorted.Record{band, uint64(at), sketch[0], sketch[1]})
		}
	})
	signature.Docs = docs
	if err == nil {
		signature.Blocks, err = s.Store.Put(ctx, shardfile.BlocksOf(data))
	}
	if err == nil {
		signature.Bands, err = sorted.Put(ctx, s.Store, records)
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
