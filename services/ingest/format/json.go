package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/transform"

	"nuruk/schemas/fieldpath"
)

// lenient leaves faults inside a record to be found when that record is read.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// readJSON reads an array, an object that holds one, or several of either in a row.
func (r *reader) readJSON(s stream) error {
	if s.member && s.whole && !startsAsJSON(s.head, true) {
		// AI-Hub archives hold a few of these among thousands. A larger one
		// would take too many documents with it, and fails the file.
		return r.record(s, 1, bad(s.head, errors.New("the member is not valid JSON")))
	}
	if what := pasted(bytes.TrimSpace(s.head)); what != "" {
		return fmt.Errorf("it starts with %s, which JSON does not allow; delete that", what)
	}
	var sample sample
	syntaxErr := sample.add(withoutNaN(s.head))
	inArray := bytes.HasPrefix(bytes.TrimSpace(s.head), []byte("["))
	fields, want := sample.fields, r.want
	if inArray { // paths may start at the array, or in its elements
		fields = inElements(fields)
		want.text = inElements(want.text)
		if want.documents != nil {
			want.documents = inElements([]fieldpath.Path{want.documents})[0]
		}
	}
	l, err := want.choose(fields, inArray, func(field fieldpath.Path) int64 {
		return sample.size(slices.Concat(fieldpath.Path{{fieldpath.Elements}}, field)) // it is asked only of an array's
	})
	if inArray {
		l.documents = slices.Concat(fieldpath.Path{{fieldpath.Elements}}, l.documents)
	}
	switch r.found(s, l.form("json", fields)); {
	case err != nil && syntaxErr != nil && (s.whole || !errors.Is(syntaxErr, io.ErrUnexpectedEOF)):
		return corrupt(syntaxErr)
	case s.whole && want.text == nil && l.shape == "" && sample.holdsNoDocuments(inArray):
		return r.skip(s.source, "JSON with no documents")
	case err != nil:
		return err
	}

	var read, number int64
	var decoder *jsontext.Decoder
	content := transform.NewReader(s, new(nullNaN))
	decoder = jsontext.NewDecoder(readFunc(func(p []byte) (int, error) {
		if read-decoder.InputOffset() > MaxRecord {
			return 0, errTooLarge
		}
		n, err := content.Read(p)
		read += int64(n)
		return n, err
	}), lenient)
	w := walker{Decoder: decoder, visit: func(document []byte) error {
		number++
		return r.record(s, number, r.parseDocument(l, gjson.ParseBytes(document)))
	}}
	for err == nil {
		if decoder.PeekKind() == jsontext.KindInvalid {
			if _, err = decoder.ReadToken(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut
				return nil
			}
		} else if w.arrived = false; err == nil {
			if err = w.walk(l.documents); err == nil && !w.arrived {
				return noField(l.documents.String(), fields)
			}
		}
	}
	if w.stopped {
		return err
	}
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is &&
		trailingComma.Match(s.head[min(syntax.ByteOffset, int64(len(s.head))):]) {
		return fmt.Errorf("after document %d: a comma comes before a closing bracket, which JSON does not allow", number)
	}
	return corrupt(fmt.Errorf("after document %d: %w", number, err))
}

var trailingComma = regexp.MustCompile(`^,\s*[\]}]`)

func inElements(paths []fieldpath.Path) (inner []fieldpath.Path) {
	for _, path := range paths {
		if len(path) > 0 && path[0].Is(fieldpath.Elements) {
			path = path[1:]
		}
		inner = append(inner, path)
	}
	return inner
}

// A walker streams to the values on a path, and holds only one at a time.
type walker struct {
	*jsontext.Decoder
	visit   func([]byte) error
	arrived bool // at the path's end, or at an array on it that is empty
	stopped bool // by visit
}

func (w *walker) walk(path fieldpath.Path) error {
	if len(path) == 0 {
		value, err := w.ReadValue()
		if err == nil {
			err = w.visit(value)
			w.arrived, w.stopped = true, err != nil
		}
		return err
	}
	open, end := jsontext.KindBeginObject, jsontext.KindEndObject
	if path[0].Is(fieldpath.Elements) {
		open, end = jsontext.KindBeginArray, jsontext.KindEndArray
	}
	if w.PeekKind() != open {
		if open == jsontext.KindBeginArray { // a lone value where a list of them belongs
			return w.walk(path[1:])
		}
		return w.SkipValue()
	}
	_, err := w.ReadToken()
	w.arrived = w.arrived || open == jsontext.KindBeginArray && w.PeekKind() == end
	for err == nil && w.PeekKind() != end {
		if open == jsontext.KindBeginObject {
			var name jsontext.Token
			if name, err = w.ReadToken(); err != nil {
				break
			} else if !path[0].Has(name.String()) {
				err = w.SkipValue()
				continue
			}
		}
		err = w.walk(path[1:])
	}
	if err == nil {
		_, err = w.ReadToken()
	}
	return err
}
