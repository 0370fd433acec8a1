package export

import (
	"context"
	"fmt"
	"io"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// A TextFormat is a form in which the kept text is written. The zero one writes none.
type TextFormat string

// The formats.
const (
	JSONL   TextFormat = "jsonl"
	Parquet TextFormat = "parquet"
)

const (
	// textFileSize is the size up to which shards, as they are stored, are joined into one file of text.
	textFileSize = 512 << 20
	// textShardsAtOnce bounds the shards that are in memory, however many files are being written.
	textShardsAtOnce = 2
)

// For returns the format that is written of a run when this one is asked for. A run without tokens always has its text written.
func (f TextFormat) For(spec *run.Spec) TextFormat {
	if f == "" && spec.Tokenizer.IsZero() {
		return JSONL
	}
	return f
}

func (f TextFormat) path(corpus string, n int) string {
	extension := "jsonl.zst"
	if f == Parquet {
		extension = "parquet"
	}
	return fmt.Sprintf("text/%s/%05d.%s", corpus, n, extension)
}

// textFiles returns the files that hold the kept documents of a run's blend.
func textFiles(ctx context.Context, s *store.Store, results *runstore.Results, format TextFormat) (files []File, err error) {
	turns := make(chan struct{}, textShardsAtOnce)
	for _, part := range results.Blend {
		listing, err := artifacts.GetListing(ctx, s, part.Listing)
		if err != nil {
			return nil, err
		}
		table := newTextTable(s, results.Spec, results.Spec.Corpus(part.Corpus), listing)
		for n, shards := range groupText(listing.Shards) {
			file := File{Path: format.path(part.Corpus, n), Key: artifact.KeyOf("text", part.Listing, n), masked: table.masker != nil}
			for _, shard := range shards {
				file.Size += shard.Trail.Kept.Size
			}
			file.Write = func(w io.Writer) error {
				turns <- struct{}{}
				defer func() { <-turns }()
				return table.write(ctx, format.open(w, table.columns()), shards)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// groupText divides the shards that have documents into consecutive groups, each of which fits in one file.
func groupText(shards []run.PackedShard) (groups [][]run.PackedShard) {
	var size int64
	for _, shard := range shards {
		if shard.Trail.Kept.Size == 0 {
			continue
		}
		if size += shard.Trail.Kept.Size; len(groups) == 0 || size > textFileSize {
			groups, size = append(groups, nil), shard.Trail.Kept.Size
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], shard)
	}
	return groups
}
