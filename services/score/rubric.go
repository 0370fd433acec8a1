package score

import (
	"context"
	"embed"
	"errors"
	"path/filepath"

	"golang.org/x/text/unicode/norm"

	"nuruk/pipeline/asking"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

//go:embed rubrics/*.txt
var rubrics embed.FS

// Prepare gives each scored corpus its rubrics.
func (*Service) Prepare(_ context.Context, r *recipe.Recipe, spec *run.Spec) error {
	var problems []error
	load := func(place string, given recipe.Rubric) run.Rubric {
		rubric, form := run.Rubric{Name: given.Name, Scale: given.Name, Min: *given.Min}, "Score"
		if given.Name == "news" {
			form = "Quality"
		}
		if given.Prompt != "" {
			rubric.Name = filepath.Base(given.Prompt)
		}
		var err error
		rubric.Prompt, err = asking.Prompt(r, place+".prompt", given.Prompt, form, rubrics, "rubrics/"+given.Name+".txt")
		problems = append(problems, err)
		return rubric
	}
	for i, corpus := range r.Corpora {
		given, place := corpus.Score, recipe.CorpusPlace(i, "score")
		if given == nil {
			continue
		}
		settings := &run.Score{Asking: run.Asking{MaxFailed: *given.MaxFailed}, Rubric: load(place, given.Rubric), By: given.By, When: map[string]run.Rubric{}}
		for value, rubric := range given.When {
			settings.When[norm.NFC.String(value)] = load(place+".when."+value, rubric)
		}
		spec.Corpora[i].Score = settings
	}
	return errors.Join(problems...)
}

func rubricFor(settings *run.Score, doc shard.Ref) run.Rubric {
	if rubric, ok := settings.When[norm.NFC.String(doc.Metadata.Value(settings.By))]; ok {
		return rubric
	}
	return settings.Rubric
}
