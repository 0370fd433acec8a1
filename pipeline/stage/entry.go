package stage

import (
	"context"
	"os"
	"strings"
	"unicode/utf8"

	"nuruk/infra/source"
	"nuruk/infra/store"
	"nuruk/pipeline/sources"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// An Entry describes a stage's position in a recipe.
type Entry struct {
	Recipe *recipe.Recipe
	Place  string
	// Corpus has the stages before this one.
	Corpus *run.Corpus
	Store  *store.Store

	spec *run.Spec
}

// Language returns that of the text which reaches the stage, or "" if the recipe does not say.
func (e Entry) Language() string { return e.Corpus.FinalLanguage() }

// Problemf returns a [*recipe.Problem] at one of the stage's keys.
func (e Entry) Problemf(key, format string, args ...any) error {
	return e.Recipe.Problemf(e.Place+"."+key, format, args...)
}

// Prompt returns the instructions in the user's file, which a key names. They must ask for a form of reply, if one is given.
func (e Entry) Prompt(key, file, form string) (string, error) {
	data, err := os.ReadFile(e.Recipe.Path(file))
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	switch {
	case err != nil:
		return "", e.Problemf(key, "%w", err)
	case !utf8.ValidString(text):
		return "", e.Problemf(key, "%s is not UTF-8", file)
	case strings.TrimSpace(text) == "":
		return "", e.Problemf(key, "%s is empty", file)
	case !strings.Contains(strings.ToLower(text), strings.ToLower(form)):
		return "", e.Problemf(key, "%s never mentions %q, so nuruk could read none of the replies", file, form)
	}
	return text, nil
}

// Upload copies the file at a path or URL, which a key names, to the store. The result is for [run.Stage.Files].
func (e Entry) Upload(ctx context.Context, key, path string) (run.Copy, error) {
	if !source.IsURL(path) {
		path = e.Recipe.Path(path)
	}
	files, err := source.List(ctx, path, "")
	if err != nil {
		return nil, e.Problemf(key, "%w", err)
	} else if len(files) != 1 {
		return nil, e.Problemf(key, "%s is not one file", run.Redact(path))
	}
	copied, err := sources.Upload(ctx, e.Store, files[0])
	if err != nil {
		return nil, e.Problemf(key, "%w", err)
	}
	e.DependsOn(key, artifact.KeyOf("file", copied))
	return copied, nil
}

// DependsOn notes that a key names some contents, so that a training starts again when they change.
func (e Entry) DependsOn(key string, contents artifact.Key) {
	e.spec.GivenFile(e.Place+"."+key, contents)
}
