package export

import (
	"context"
	"io"
	"path"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-json-experiment/json"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/pii"
	"nuruk/pipeline/shardfile"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

func droppedPath(corpus string) string { return path.Join("dropped", corpus+".jsonl") }
func removedPath(corpus string) string { return path.Join("removed", corpus+".jsonl") }

// dropped returns the file that lists a corpus's dropped documents.
func dropped(ctx context.Context, s *store.Store, corpus *run.Corpus, packed run.Packed) File {
	file := rowsFile(ctx, s, corpus, packed, run.Listing.Drops, pii.Masker.Drop)
	file.Path = droppedPath(corpus.Name)
	return file
}

// removed returns the file that lists the lines which were taken out of a corpus's documents.
func removed(ctx context.Context, s *store.Store, corpus *run.Corpus, packed run.Packed) File {
	file := rowsFile(ctx, s, corpus, packed, run.Listing.Removed, pii.Masker.Removal)
	file.Path = removedPath(corpus.Name)
	return file
}

// rowsFile returns a file with the rows of some of a corpus's blobs, masked if the corpus is.
func rowsFile[Row any](
	ctx context.Context, s *store.Store, corpus *run.Corpus, packed run.Packed,
	blobsOf func(run.Listing) []artifact.Blob, mask func(pii.Masker, Row) Row,
) File {
	masker := pii.MaskerOf(corpus)
	write := func(w io.Writer) error {
		listing, err := artifacts.GetListing(ctx, s, packed.Listing)
		if err != nil {
			return err
		}
		for _, blob := range blobsOf(listing) {
			data, err := s.Get(ctx, blob)
			if err == nil {
				err = writeRows(w, data, masker, mask)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return File{Key: artifact.Key(packed.Listing.BLAKE3), masked: masker != nil, Write: write}
}

func writeRows[Row any](w io.Writer, data []byte, masker pii.Masker, mask func(pii.Masker, Row) Row) error {
	if masker == nil {
		return shardfile.Lines(data, func(lines io.Reader) error {
			_, err := io.Copy(w, lines)
			return err
		})
	}
	lines := jsontext.NewEncoder(w, json.Deterministic(true))
	return shardfile.Each(data, func(_ int64, row Row) error { return json.MarshalEncode(lines, mask(masker, row)) })
}
