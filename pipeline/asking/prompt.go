package asking

import (
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"nuruk/schemas/recipe"
)

// Prompt returns the instructions in the user's file at a place in the recipe,
// which must ask for a form of reply, or else the built-in ones.
func Prompt(r *recipe.Recipe, place, file, form string, builtIn fs.FS, name string) (string, error) {
	if file == "" {
		text, err := fs.ReadFile(builtIn, name)
		return string(text), err
	}
	data, err := os.ReadFile(r.Path(file))
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	switch {
	case err != nil:
		return "", r.Problemf(place, "%w", err)
	case !utf8.ValidString(text):
		return "", r.Problemf(place, "%s is not UTF-8", file)
	case !strings.Contains(strings.ToLower(text), strings.ToLower(form)):
		return "", r.Problemf(place, "%s never mentions %q, so nuruk could read none of the replies", file, form)
	}
	return text, nil
}
