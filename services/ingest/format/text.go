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
	if err := standIn(s, format); err != nil {
		return err
	}
	// Only lines can be found from the middle of a file, and not in UTF-16.
	if what := notText(raw, s); format != "jsonl" || what != "" || strings.HasPrefix(s.encoding, "utf-16") {
		switch {
		case s.slice.From > 0:
			return nil
		case what == unknownBinary:
			return errors.New("it is neither text nor a format that nuruk reads; for UTF-16 with no BOM, set encoding: utf-16le or utf-16be")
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
	case "wikiextractor":
		return r.readWikiextractor(s)
	case "wikitext":
		return r.readWikiText(s)
	case "html":
		return errors.New("it is a web page; pages are read only from a WARC file, so extract their text first, " +
			"or set format: text to take the markup as it is")
	case "lines":
		return r.readLines(s)
	}
	return r.readWhole(s)
}

// readWhole takes a file of plain text or Markdown as one document.
func (r *reader) readWhole(s stream) error {
	form := Form{Format: "text"}
	if r.Format == "" && mayHoldManyDocuments(s) {
		form.Notice = s.source + " is read as one document, though it has many lines; " +
			"for a document per line set format: lines, or set format: text if it is one"
	}
	r.found(s, form)
	text, err := io.ReadAll(io.LimitReader(s, MaxRecord+1))
	if err != nil {
		return corrupt(err)
	} else if len(text) > MaxRecord {
		return fmt.Errorf("%w; for a document per line, set format: lines", errTooLarge)
	}
	return r.record(s, 1, textRecord(text))
}

// mayHoldManyDocuments reports a text that is very large, or large and not divided into paragraphs as a book is.
func mayHoldManyDocuments(s stream) bool {
	lines, blanks := 0, 0
	for rest := s.head; len(rest) > 0; {
		line := firstLine(rest)
		rest = rest[len(line):]
		if len(bytes.TrimSpace(line)) == 0 {
			blanks++
		} else {
			lines++
		}
	}
	return lines >= 100 && (!s.whole || len(s.head) >= 16<<10 && 20*blanks < lines)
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
