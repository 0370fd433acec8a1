package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

// Benchmark lists the files of a benchmark, whose records are its questions.
func Benchmark(ctx context.Context, r *recipe.Recipe, b recipe.Benchmark) (run.QuestionSource, error) {
	files, _, err := List(ctx, pathOf(r, b.AsCorpus()), "")
	reading := run.ReadingOf(&recipe.Recipe{}, b.AsCorpus())
	reading.Metadata = b.Choices
	if b.Choices == nil {
		reading.Metadata = []string{"choices", "options", "A", "B", "C", "D", "E"}
	}
	return run.QuestionSource{
		Key:   keys.Questions(keys.Identities(files), reading, keys.Ingest(reading, run.File{})),
		Files: artifact.KeyOf("files", keys.Identities(files)),
		Read: func(ctx context.Context) ([]run.Question, error) {
			named := reading
			named.Text = []string{"question"}
			if reading.Text == nil {
				if found, err := questions(ctx, files, named); err == nil && len(found) > 0 {
					return found, nil
				}
			}
			return questions(ctx, files, reading)
		},
	}, err
}

// questions refuses an unreadable record, since a question that is left out would never be looked for.
func questions(ctx context.Context, files []run.File, reading run.Reading) (all []run.Question, err error) {
	take := func(record format.Record) error {
		verdict := Judge(record, reading)
		if verdict.Drop.Reason == shard.Unreadable {
			return fmt.Errorf("%s: %s", verdict.Drop.Ref, verdict.Drop.Detail)
		} else if verdict.Drop.Reason != "" {
			return nil
		}
		q := run.Question{ID: cmp.Or(verdict.Keep.ID, verdict.Keep.String()), Text: verdict.Keep.Text}
		for _, field := range reading.Metadata {
			q.Choices = appendChoices(q.Choices, gjson.ParseBytes(verdict.Keep.Metadata[field]))
		}
		all = append(all, q)
		return nil
	}
	for i := 0; i < len(files) && err == nil; i++ {
		err = Read(ctx, files[i], format.Options{Reading: reading}, take)
	}
	return all, err
}

// appendChoices takes a value, a list of them, or an object that has the list as its text.
func appendChoices(choices []string, value gjson.Result) []string {
	if value.IsObject() {
		value = value.Get("text")
	}
	for _, choice := range value.Array() {
		choices = append(choices, clean(valid(choice.String())))
	}
	return slices.DeleteFunc(choices, func(choice string) bool { return strings.TrimSpace(choice) == "" })
}
