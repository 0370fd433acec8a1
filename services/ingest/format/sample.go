package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/fieldpath"
)

// A sample is the paths at which the start of a file has strings, and empty arrays.
type sample struct {
	fields, empty []fieldpath.Path
	seen          map[string]bool
	sizes         map[string]int64
}

// add takes JSON that may be cut off anywhere, and returns why it stopped early.
func (s *sample) add(data []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
	if s.seen == nil {
		s.seen, s.sizes = map[string]bool{}, map[string]int64{}
	}
	var path []string // a name for each open object and array
	for {
		kind, count := decoder.StackIndex(decoder.StackDepth())
		isName := kind == jsontext.KindBeginObject && count%2 == 0
		next := decoder.PeekKind()
		if next == jsontext.KindString && !isName { // noted first, as the head may end inside it
			s.note(&s.fields, path)
		}
		start := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if next == jsontext.KindString && !isName && len(s.sizes) < 1000 && len(path) <= 16 {
			s.sizes[keyOf(path)] += decoder.InputOffset() - start
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case next == jsontext.KindBeginObject || next == jsontext.KindBeginArray:
			path = append(path, fieldpath.Elements)
		case next == jsontext.KindEndObject || next == jsontext.KindEndArray:
			if next == jsontext.KindEndArray && count == 0 {
				s.note(&s.empty, path)
			}
			path = path[:len(path)-1]
		case isName:
			path[len(path)-1] = token.String()
		}
	}
}

func keyOf(names []string) string { return strings.ToLower(strings.Join(names, "\x00")) }

// size returns the bytes of the strings at one of the sample's fields.
func (s *sample) size(field fieldpath.Path) int64 { return s.sizes[keyOf(slices.Concat(field...))] }

func (s *sample) note(paths *[]fieldpath.Path, names []string) {
	if len(names) > 16 || len(*paths) >= 1000 {
		return
	}
	if key := keyOf(names); !s.seen[key] || paths == &s.empty {
		path := fieldpath.Path{}
		for _, name := range names {
			path = append(path, fieldpath.Step{name})
		}
		*paths, s.seen[key] = append(*paths, path), s.seen[key] || paths == &s.fields
	}
}

// holdsNoDocuments reports an empty list, or a known shape whose list is empty.
func (s *sample) holdsNoDocuments(inArray bool) bool {
	if inArray {
		return slices.ContainsFunc(s.empty, func(p fieldpath.Path) bool { return len(p) == 1 }) && len(s.fields) == 0
	}
	hasText := slices.ContainsFunc(s.fields, func(p fieldpath.Path) bool {
		return len(p) > 0 && slices.Concat(textNames...).Has(p[len(p)-1][0])
	})
	return !hasText && slices.ContainsFunc(shapes, func(l layout) bool { return slices.ContainsFunc(s.empty, l.documents.Matches) })
}
