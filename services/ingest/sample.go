package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode"

	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

// Sample passes the first records of files to take, until it returns false.
func Sample(ctx context.Context, files []run.File, options format.Options, take func(format.Record) bool) error {
	enough := errors.New("enough")
	options.Sample = true
	for _, file := range files {
		err := Read(ctx, file, options, func(record format.Record) error {
			if !take(record) {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// ByLanguage returns about size bytes of each corpus's documents, before any
// translation, from the starts of up to eight files spread over the corpus.
// Where the recipe gives no language, a document's script decides.
func ByLanguage(ctx context.Context, r *recipe.Recipe, size int) (map[string][]string, error) {
	samples := map[string][]string{}
	for i, corpus := range r.Corpora {
		files, _, err := List(ctx, pathOf(r, corpus), corpus.Root)
		reading, spread := run.ReadingOf(r, corpus), min(len(files), 8)
		for n := 0; n < spread && err == nil; n++ {
			left, records := size/spread, 0
			err = Sample(ctx, files[n*len(files)/spread:][:1], format.Options{Reading: reading}, func(record format.Record) bool {
				if verdict := Judge(record, reading); verdict.Drop.Reason == "" {
					text := fmt.Sprintf("%.*s", min(max(left, 1), 1e6), verdict.Keep.Text) // fmt takes no greater precision
					language := cmp.Or(corpus.Language, languageOf(text))
					samples[language], left = append(samples[language], text), left-len(text)
				}
				records++
				return left > 0 && records < shard.MostRows
			})
		}
		if err != nil {
			return nil, r.Problemf(recipe.CorpusPlace(i, "path"), "%w", err)
		}
	}
	return samples, nil
}

func languageOf(text string) string {
	var hangul, latin, letters int
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Hangul, r):
			hangul++
		case unicode.Is(unicode.Latin, r):
			latin++
		case !unicode.IsLetter(r):
			continue
		}
		letters++
	}
	switch {
	case 5*hangul > letters:
		return "ko"
	case 2*latin > letters:
		return "en"
	}
	return "other"
}
