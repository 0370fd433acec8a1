package recipe

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// Load reads a recipe, fills in its defaults and validates it. The error joins
// a [*Problem] for each mistake.
func Load(file string) (*Recipe, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, &Problem{File: file, Err: cmp.Or(errors.Unwrap(err), err)}
	}
	return Parse(file, data)
}

var bareRange = regexp.MustCompile(`[\[{].*[^"']https?://[^\s,]*\[\d`)

// Parse is [Load] for the contents of file.
func Parse(file string, data []byte) (*Recipe, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	r := &Recipe{file: file, dir: dir, text: data, lines: map[string]int{}, written: map[string]string{}}
	if err := r.pastingMistake(false); err != nil {
		return nil, err
	}
	var root, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(data))
	if err := documents.Decode(&root); errors.Is(err, io.EOF) {
		return nil, r.Problemf("", "the recipe is empty; nuruk init writes one to start from")
	} else if err != nil && bareRange.Match(data) {
		return nil, r.Problemf("", "%w; inside [ ] or { }, put a range of endpoints in quotes", err)
	} else if err != nil {
		return nil, cmp.Or(r.pastingMistake(true), r.Problemf("", "%w", err))
	}
	if err := documents.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].ShortTag() != "!!null") {
		return nil, r.Problemf("", "holds more than one YAML document")
	}

	v := &validator{Recipe: r}
	v.decode(root.Content[0], reflect.ValueOf(r).Elem(), "")
	if r.Version > Version {
		return nil, r.Problemf("version", "this nuruk reads recipes up to version %d; upgrade it", Version)
	}
	if len(v.problems) == 0 {
		r.setDefaults()
		v.recipe()
	}
	if err := errors.Join(v.problems...); err != nil {
		return nil, err
	}
	return r, nil
}
