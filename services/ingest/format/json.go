package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/fieldpath"
)

// lenient leaves faults inside a record to be found when that record is read.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (r *reader) readJSONL(s stream) error {
	var sample sample
	for rest, n := s.head, 0; len(rest) > 0 && n < 1000; n++ {
		line := firstLine(rest)
		if rest = rest[len(line):]; bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			sample.add(withoutNaN(line))
		}
	}
	l, err := r.want.choose(sample.fields, true)
	if err != nil && len(sample.fields) == 0 {
		l, err = shape("", "$", "text"), nil // each line will say what is wrong with it
	}
	if r.found(s, l.form("jsonl", sample.fields)); err != nil {
		return err
	}

	var offset, number int64
	var content io.Reader = s
	if s.slice.To > 0 {
		if content, offset, err = sliceOfLines(s); err != nil {
			return err
		}
	}
	lines := newScanner(content, splitLines)
	for lines.Scan() {
		number++
		whole := lines.Bytes()
		line := bytes.TrimSpace(bytes.TrimPrefix(whole, []byte("\ufeff"))) // files that were joined keep their BOMs
		if len(line) == 0 || string(line) == "\x1a" {
			continue
		}
		for _, record := range r.parseLine(l, line) {
			if last := whole[len(whole)-1]; last != '\n' && last != '\r' && record.Err != nil && line[0] == '{' && isCutOff(line) {
				return corrupt(fmt.Errorf("it ends in the middle of line %d", number))
			}
			record.Offset = offset
			if err := r.record(s, number, record); err != nil {
				return err
			}
		}
	}
	return lines.finish("line", number)
}

func isCutOff(value []byte) bool {
	return errors.Is(jsontext.NewDecoder(bytes.NewBuffer(value), lenient).SkipValue(), io.ErrUnexpectedEOF)
}

// sliceOfLines returns the lines that start in the stream's slice, and where the first does.
func sliceOfLines(s stream) (content io.Reader, offset int64, err error) {
	bounds := []int64{s.slice.From, s.slice.To}
	for i, at := range bounds {
		if at == 0 || at >= s.random.Size() {
			continue
		}
		before := newScanner(io.NewSectionReader(s.random, at-1, math.MaxInt64-at), splitLines)
		if !before.Scan() {
			return nil, 0, fmt.Errorf("near byte %d: %w", at, before.finish("line", 0))
		}
		bounds[i] += int64(len(before.Bytes())) - 1
	}
	return decoding(io.NewSectionReader(s.random, bounds[0], bounds[1]-bounds[0]), s.encoding), bounds[0], nil
}

func (r *reader) parseLine(l layout, line []byte) []Record {
	if line[0] != '{' {
		return []Record{bad(line, errors.New("the line is not a JSON object"))}
	}
	if len(l.documents) == 0 {
		return []Record{r.parseDocument(l, line)}
	}
	documents, found, err := (&node{raw: line}).find(l.documents)
	if err == nil && !found {
		err = fmt.Errorf("there is no %s", l.documents)
	}
	if err != nil {
		return []Record{bad(line, err)}
	}
	var records []Record
	for _, document := range documents {
		records = append(records, r.parseDocument(l, document.raw))
	}
	return records
}

// readJSON reads an array, an object that holds one, or several of either in a row.
func (r *reader) readJSON(s stream) error {
	if s.member && s.whole && !startsAsJSON(s.head, true) {
		// AI-Hub archives hold a few of these among thousands. A larger one
		// would take too many documents with it, and fails the file.
		return r.record(s, 1, bad(s.head, errors.New("the member is not valid JSON")))
	}
	var sample sample
	syntaxErr := sample.add(s.head)
	inArray := bytes.HasPrefix(bytes.TrimSpace(s.head), []byte("["))
	fields, want := sample.fields, r.want
	if inArray { // paths may start at the array, or in its elements
		fields = inElements(fields)
		want.text = inElements(want.text)
		if want.documents != nil {
			want.documents = inElements([]fieldpath.Path{want.documents})[0]
		}
	}
	l, err := want.choose(fields, inArray)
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
	decoder = jsontext.NewDecoder(readFunc(func(p []byte) (int, error) {
		if read-decoder.InputOffset() > MaxRecord {
			return 0, errTooLarge
		}
		n, err := s.Read(p)
		read += int64(n)
		return n, err
	}), lenient)
	w := walker{Decoder: decoder, visit: func(document []byte) error {
		number++
		return r.record(s, number, r.parseDocument(l, document))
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
	return corrupt(fmt.Errorf("after document %d: %w", number, err))
}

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
