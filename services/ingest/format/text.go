package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// readText reads whatever has no magic number of a layer or a binary format.
func (r *reader) readText(s stream) error {
	raw := s.head
	s, err := decode(s, r.Encoding)
	if err != nil {
		return err
	}
	format := r.Format
	if format == "" {
		format = r.detect(s)
	}
	// Only lines can be found from the middle of a file, and not in UTF-16.
	if what := notText(raw, s); format != "jsonl" || what != "" || strings.HasPrefix(s.encoding, "utf-16") {
		switch {
		case s.slice.From > 0:
			return nil
		case what == unknownBinary:
			return errors.New("it is neither text nor a format that nuruk reads")
		case what != "":
			return errors.Join(r.skip(s.source, what), s.drain())
		}
		s.slice.To = 0
	}
	switch format {
	case "jsonl":
		return r.readJSONL(s)
	case "json":
		return r.readJSON(s)
	case "csv", "tsv":
		return r.readCSV(s)
	case "xml":
		return r.readXML(s)
	case "lines":
		return r.readLines(s)
	}
	return r.readWhole(s)
}

// readWhole takes a file of plain text or Markdown as one document.
func (r *reader) readWhole(s stream) error {
	r.found(s, Form{Format: "text"})
	text, err := io.ReadAll(io.LimitReader(s, MaxRecord+1))
	if err != nil {
		return corrupt(err)
	} else if len(text) > MaxRecord {
		return fmt.Errorf("%w; for a document per line, set format: lines", errTooLarge)
	}
	return r.record(s, 1, textRecord(text))
}

// readLines takes each line that is not blank as a document.
func (r *reader) readLines(s stream) error {
	r.found(s, Form{Format: "lines"})
	lines := newScanner(s, splitLines)
	var number int64
	for lines.Scan() {
		number++
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := r.record(s, number, textRecord(bytes.TrimRight(lines.Bytes(), "\r\n"))); err != nil {
			return err
		}
	}
	return lines.finish("line", number)
}

func textRecord(text []byte) Record {
	if !utf8.Valid(text) {
		return bad(text, errEncoding)
	}
	return Record{Text: string(text)}
}

func bad(raw []byte, err error) Record { return Record{Err: err, Raw: bytes.Clone(raw)} }
