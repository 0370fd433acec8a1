package format

import (
	"bytes"
	"errors"
	"io"
)

// mayBeBare reports whether files with the delimiter are often written with no quoting.
// Text has commas and semicolons, so those need it.
func (d dialect) mayBeBare() bool { return d.delimiter == '\t' || d.delimiter == '|' }

// decideQuoting goes through the whole of a table before any row is used, so that it makes no difference
// where the first quotation mark is. It leaves the stream at its start.
func (r *reader) decideQuoting(s *stream, g *guess) (release func(), err error) {
	var content io.Reader
	release = func() {}
	switch {
	case s.whole || r.Sample:
		content = bytes.NewReader(s.head)
		if !s.whole {
			content = bytes.NewReader(s.head[:bytes.LastIndexAny(s.head, "\r\n")+1])
		}
	case s.random != nil:
		content = decoding(io.NewSectionReader(s.random, 0, s.random.Size()), s.encoding)
	default:
		var copied *io.SectionReader
		if copied, release, err = s.seekable(); err != nil {
			return nil, err
		}
		s.Reader, content = copied, io.NewSectionReader(copied, 0, copied.Size())
	}
	t := quoteTally{delimiter: g.delimiter, width: len(g.header)}
	rows := newScanner(content, t.split)
	for rows.Scan() {
		t.rows++
	}
	if err = rows.finish("row", t.rows); err == nil {
		var quotes bool
		quotes, err = t.verdict()
		*g = r.try(*s, dialect{delimiter: g.delimiter, quotes: quotes})
	}
	if err != nil {
		release()
	}
	return release, err
}

// A quoteTally counts the signs of whether a table's quotation marks enclose fields, or are text.
type quoteTally struct {
	delimiter byte
	width     int
	rows      int64

	// These rows make sense in one reading alone.
	quoted, bare int64
	// These read either way. A row counts as enclosed if one of its fields is wholly within quotation marks.
	enclosed, enclosedWithCause, withInnerMark, multiline int64
	commaOutsideMarks                                     bool
}

// split is a [bufio.SplitFunc] that counts each row.
func (t *quoteTally) split(data []byte, atEOF bool) (int, []byte, error) {
	_, line, _ := splitLines(data, atEOF)
	if bytes.IndexByte(line, '"') < 0 {
		t.commaOutsideMarks = t.commaOutsideMarks || bytes.IndexByte(line, ',') >= 0
		return len(line), line, nil
	}
	fields, size, err := dialect{delimiter: t.delimiter, quotes: true}.row(data, atEOF)
	if size == 0 && len(data) < MaxRecord/2 {
		return 0, nil, nil
	}
	row := data[:size]
	switch {
	case err != nil || len(fields) != t.width:
		if t.fitsBare(line) {
			t.bare++
		}
		row = line
	case !t.fitsBare(row):
		t.quoted++
	case size > len(line) && t.width == 1:
		t.multiline++
	case size > len(line): // each of its lines is a whole row
		t.bare++
		row = line
	default:
		t.countFields(line)
	}
	return len(row), row, nil
}

// fitsBare reports whether each line has as many fields as the header, with no quoting.
func (t *quoteTally) fitsBare(lines []byte) bool {
	for len(lines) > 0 {
		line := firstLine(lines)
		lines = lines[len(line):]
		if bytes.Count(line, []byte{t.delimiter}) != t.width-1 && len(bytes.TrimSpace(line)) > 0 {
			return false
		}
	}
	return true
}

func (t *quoteTally) countFields(line []byte) {
	var enclosed, withCause, doubled, inner bool
	for field := range bytes.SplitSeq(line, []byte{t.delimiter}) {
		text, isEnclosed := bytes.CutPrefix(bytes.TrimSpace(field), []byte(`"`))
		if !isEnclosed {
			inner = inner || bytes.IndexByte(text, '"') >= 0
			t.commaOutsideMarks = t.commaOutsideMarks || bytes.IndexByte(text, ',') >= 0
			continue
		}
		text = bytes.TrimSuffix(text, []byte(`"`))
		enclosed, doubled = true, doubled || bytes.IndexByte(text, '"') >= 0
		// Excel encloses a field for a comma, and other writers for an empty one or a space at its edge.
		withCause = withCause || bytes.IndexByte(text, ',') >= 0 || len(text) == 0 || len(bytes.TrimSpace(text)) < len(text)
	}
	switch {
	case doubled:
		t.quoted++
	case inner:
		t.withInnerMark++
	case withCause:
		t.enclosed, t.enclosedWithCause = t.enclosed+1, t.enclosedWithCause+1
	case enclosed:
		t.enclosed++
	}
}

// verdict reports whether quotation marks enclose fields.
func (t *quoteTally) verdict() (quotes bool, err error) {
	const clearMajority = 3
	switch {
	case t.quoted > clearMajority*t.bare:
		return true, nil
	case t.bare > clearMajority*t.quoted:
		return false, nil
	case t.quoted > 0 || t.multiline > 0:
		return false, errors.New("it is not clear whether its quotation marks enclose fields or are part of the text; " +
			"set quoting: true for the first, or quoting: false for the second")
	case t.withInnerMark > 0: // a writer that quotes would have enclosed that field
		return false, nil
	}
	// A writer encloses the text of every row, or else the fields that need it.
	return 10*t.enclosed >= 9*(t.rows-1) || t.enclosed == t.enclosedWithCause && !t.commaOutsideMarks, nil
}
