package export

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/schemas/artifact"
	"nuruk/schemas/megatron"
	"nuruk/schemas/run"
)

// FileSize is the size up to which shards are joined into one .bin file.
const FileSize = 4 << 30

// A Corpus is where a part of the blend lies, as prefixes of .bin and .idx
// pairs, relative to the dataset's folder.
type Corpus struct {
	Share      float64   `json:"share"`
	Train      []string  `json:"train"`
	Weights    []float64 `json:"weights"` // each of those files' part of the blend
	Validation []string  `json:"validation"`
}

// Dataset returns the files of a blend, blend.txt among them, with .bin files
// of up to fileSize bytes.
func Dataset(ctx context.Context, s *store.Store, blend []run.Part, fileSize int64) (files []File, corpora []Corpus, err error) {
	var weights strings.Builder
	for _, part := range blend {
		listing, err := artifacts.GetListing(ctx, s, part.Listing)
		if err != nil {
			return nil, nil, err
		}
		corpus := Corpus{Share: part.Share}
		train, validation := listing.Pieces()
		for i, pieces := range Group(train, fileSize) {
			prefix := Prefix(part.Corpus, false, i)
			files, corpus.Train = append(files, pair(ctx, s, prefix, pieces)...), append(corpus.Train, prefix)
			weight := part.Share * float64(Tokens(pieces)) / float64(part.Tokens)
			corpus.Weights = append(corpus.Weights, weight)
			fmt.Fprintln(&weights, strconv.FormatFloat(weight, 'g', 12, 64), prefix)
		}
		for i, pieces := range Group(validation, fileSize) {
			prefix := Prefix(part.Corpus, true, i)
			files, corpus.Validation = append(files, pair(ctx, s, prefix, pieces)...), append(corpus.Validation, prefix)
		}
		corpora = append(corpora, corpus)
	}
	return append(files, Literal("blend.txt", []byte(weights.String()))), corpora, nil
}

// Prefix returns the path prefix of a corpus's nth pair of .bin and .idx files.
func Prefix(corpus string, validation bool, n int) string {
	if validation {
		corpus += "/validation"
	}
	return fmt.Sprintf("%s/%05d", corpus, n)
}

// Tokens returns the total number of tokens in some pieces.
func Tokens(pieces []run.Piece) (tokens int64) {
	for _, piece := range pieces {
		tokens += piece.Tokens
	}
	return tokens
}

// Group divides pieces into consecutive groups, each of which fits in one file.
func Group(pieces []run.Piece, fileSize int64) (groups [][]run.Piece) {
	var size int64
	for _, piece := range pieces {
		size += piece.Bin.Size
		if len(groups) == 0 || size > fileSize {
			groups, size = append(groups, nil), piece.Bin.Size
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], piece)
	}
	return groups
}

// pair joins pieces into one .bin file and its .idx.
func pair(ctx context.Context, s *store.Store, prefix string, pieces []run.Piece) []File {
	key := artifact.KeyOf("pieces", pieces)
	from := func(w io.Writer, first int) error {
		for _, piece := range pieces[first:] {
			if err := s.Copy(ctx, w, piece.Bin); err != nil {
				return err
			}
		}
		return nil
	}
	writeIdx := func(w io.Writer) error {
		var joined megatron.Index
		for _, piece := range pieces {
			index, err := artifacts.GetIndex(ctx, s, piece)
			if err != nil {
				return err
			}
			joined.Type, joined.Lengths = index.Type, append(joined.Lengths, index.Lengths...)
		}
		return joined.Write(w)
	}
	var bin, idx int64
	for _, piece := range pieces {
		bin, idx = bin+piece.Bin.Size, idx+piece.Idx.Size
	}
	return []File{
		{
			Path:   prefix + ".bin",
			Key:    key,
			Size:   bin,
			Write:  func(w io.Writer) error { return from(w, 0) },
			pieces: pieces,
			from:   from,
		},
		{Path: prefix + ".idx", Key: key, Size: idx, Write: writeIdx},
	}
}
