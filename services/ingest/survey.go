package ingest

import (
	"context"
	"errors"

	"nuruk/infra/source"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

const (
	surveyFiles = 3
	surveyText  = 48 << 20 // of each file: far more than a reader takes ahead
)

// Survey calls take with the documents that a corpus keeps from the starts of a few of its files.
// It returns how many times larger the whole corpus is, in bytes of source. That is 1 for a small corpus.
func Survey(ctx context.Context, corpus *run.Corpus, take func(shard.Document)) (scale float64, err error) {
	files := corpus.WholeFiles()
	var covered int64
	for n, spread := 0, min(len(files), surveyFiles); n < spread; n++ {
		file := files[n*len(files)/spread]
		file.Slice = run.Slice{}
		size, err := readStart(ctx, file, corpus.Reading, surveyText, func(verdict shard.Verdict) {
			if verdict.Drop.Reason == "" {
				take(verdict.Keep)
			}
		})
		if err != nil {
			return 0, err
		}
		covered += size
	}
	return float64(corpus.Bytes()) / float64(max(covered, 1)), nil
}

// readStart reads a file or a slice until it has given more than a limit of text. It returns how many of its bytes that took.
func readStart(
	ctx context.Context, file run.File, reading run.Reading, limit int, take func(shard.Verdict),
) (covered int64, err error) {
	opened, err := source.Open(ctx, file)
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	content, enough, left := &source.Watched{Reader: opened}, errors.New("enough"), limit
	err = read(ctx, file, content, format.Options{Reading: reading}, func(record format.Record) error {
		take(Judge(record, reading))
		left -= len(record.Text) + len(record.Raw) + 1
		if left < 0 {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return min(content.BytesRead(), file.Bytes()), nil
	}
	return file.Bytes(), err
}
