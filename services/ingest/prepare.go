package ingest

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"nuruk/infra/source"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// notData matches what lies beside the data in a folder: hidden files, notes
// and the metadata of data sets.
var notData = regexp.MustCompile(`(?i)(^|/)(\.|__MACOSX/|(readme|license|licence|notice)[^/]*$|(_success|dataset_infos?\.json|dataset_dict\.json|state\.json)$)`)

// Prepare lists each corpus's files, and tries the start of the first.
func (*Service) Prepare(ctx context.Context, r *recipe.Recipe, spec *run.Spec) error {
	var problems []error
	for i, given := range r.Corpora {
		path := given.Path
		if !source.IsURL(path) {
			path = r.Path(path)
		}
		corpus := &spec.Corpora[i]
		corpus.Reading = run.Reading{Text: given.Text, ShardSize: int(r.ShardSize)}
		if err := list(ctx, path, corpus); err != nil {
			problems = append(problems, r.Problemf(recipe.CorpusPlace(i, "path"), "%w", err))
		}
	}
	return errors.Join(problems...)
}

func list(ctx context.Context, path string, corpus *run.Corpus) error {
	files, err := source.List(ctx, path)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.URL != path && notData.MatchString(file.Name) {
			corpus.Skipped = append(corpus.Skipped, file.Name)
		} else {
			corpus.Files = append(corpus.Files, file)
		}
	}
	if len(corpus.Files) == 0 {
		return fmt.Errorf("%s holds no data, only %s and the like", path, corpus.Skipped[0])
	}
	return try(ctx, corpus.Files[0], corpus.Reading)
}

// try refuses a file of which none of the first hundred records can be read.
func try(ctx context.Context, file run.File, reading run.Reading) error {
	enough := errors.New("enough")
	var bad []shard.Drop
	err := read(ctx, file, reading, func(verdict shard.Verdict) error {
		if verdict.Drop.Reason != shard.Unreadable {
			bad = nil
		} else if bad = append(bad, verdict.Drop); len(bad) < 100 {
			return nil
		}
		return enough
	})
	if len(bad) > 0 {
		return fmt.Errorf("%s:%d: %s", file.URL, bad[0].Record, bad[0].Detail)
	} else if !errors.Is(err, enough) {
		return err
	}
	return nil
}
