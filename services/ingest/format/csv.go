package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"nuruk/schemas/fieldpath"
)

// nameLike is what a column's name can be; a first row of sentences is data.
var nameLike = regexp.MustCompile(`^[^\n.!?]{0,30}$`)

func (r *reader) readCSV(s stream) error {
	g := r.guessDialect(s)
	if !g.named &&
		(r.want.text == nil && len(g.header) < 2 || slices.ContainsFunc(g.header, func(name string) bool { return !nameLike.MatchString(name) })) {
		return fmt.Errorf("the first row, %.80q, does not name a text column; add a header, or set text (or format: lines)", g.header)
	}
	if r.Quoting == nil && g.mayBeBare() {
		release, err := r.decideQuoting(&s, &g)
		if err != nil {
			return err
		}
		defer release()
	}
	format := "csv"
	if g.delimiter == '\t' {
		format = "tsv"
	}
	t, err := r.newTable(s, format, g.columns())
	if err != nil {
		return err
	}
	if !g.named && r.want.text == nil { // a lone column of words may be the first document of a file with no header
		return fmt.Errorf("no column is called text; if the first row is a header, set text to one of: %s",
			list([]fieldpath.Path{t.columns[t.text[0]].path}))
	}

	var fields []string
	var rowErr error
	rows := newScanner(s, func(data []byte, atEOF bool) (size int, _ []byte, _ error) {
		if len(data) > 0 {
			fields, size, rowErr = g.row(data, atEOF)
		}
		if size == 0 {
			return 0, nil, nil
		}
		return size, data[:size], nil
	})
	var number int64
	for rows.Scan() {
		number++
		raw := rows.Bytes()
		for len(fields) > len(g.header) && blank(fields[len(fields)-1:]) {
			fields = fields[:len(fields)-1]
		}
		var record Record
		switch {
		case errors.Is(rowErr, errOpenQuote):
			return corrupt(fmt.Errorf("row %d: %w", number, rowErr))
		case rowErr == nil && (blank(fields) || string(raw) == "\x1a"), number == int64(g.above)+1, slices.Equal(fields, g.header):
			continue
		case number <= int64(g.above):
			record.Skipped = "a row above the header"
		case rowErr != nil:
			record = bad(raw, rowErr)
		case len(fields) < len(g.header) && string(bytes.TrimSpace(raw)) == "```":
			record.Skipped = pasted(raw)
		case len(fields) < len(g.header) && !bytes.ContainsAny(raw[len(raw)-1:], "\r\n"):
			return corrupt(fmt.Errorf("row %d: %w", number, io.ErrUnexpectedEOF))
		case len(fields) != len(g.header):
			record = bad(raw, fmt.Errorf("the row has %d fields, and the header %d", len(fields), len(g.header)))
		default:
			record = r.row(t, func(column int) any { return fields[column] })
		}
		if err := r.record(s, number, record); err != nil {
			return err
		}
	}
	return rows.finish("row", number)
}
