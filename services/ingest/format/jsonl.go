package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

func (r *reader) readJSONL(s stream) error {
	var sample sample
	for rest, n := s.head, 0; len(rest) > 0 && n < 1000; n++ {
		line := firstLine(rest)
		rest = rest[len(line):]
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			_ = sample.add(withoutNaN(line)) // a bad line is set aside when its turn comes
		}
	}
	l, err := r.want.choose(sample.fields, true, sample.size)
	if err != nil && len(sample.fields) == 0 {
		l, err = shape("", "$", "text"), nil // each line will say what is wrong with it
	}
	r.found(s, l.form("jsonl", sample.fields))
	if err != nil {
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
	if what := pasted(line); what != "" {
		return []Record{{Skipped: what}}
	} else if line[0] != '{' {
		return []Record{bad(line, errors.New("the line is not a JSON object"))}
	}
	if len(l.documents) == 0 {
		if object := r.lines.parse(line); object != nil {
			return []Record{r.recordOf(l, object)}
		}
	}
	value, err := parseValue(line)
	if err != nil && !utf8.Valid(line) {
		err = errEncoding
	}
	if err != nil {
		return []Record{bad(line, err)}
	}
	return r.parseDocuments(l, value)
}
