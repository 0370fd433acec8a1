package format

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A dialect cuts CSV or TSV into rows. It stands in for encoding/csv, which
// either refuses a quote inside a bare field, or lets a stray one swallow the
// rows after it.
type dialect struct {
	delimiter byte
	quotes    bool
	padded    bool // a space follows each delimiter
}

var (
	errStrayQuote = errors.New("a quoted field has text after its closing quote")
	errOpenQuote  = errors.New("it ends inside a quoted field")
)

// row returns the first row of data and its size, which is zero if more data is
// needed. A row with a stray quote ends with its first line, so that it takes no other with it.
func (d dialect) row(data []byte, atEOF bool) (fields []string, size int, err error) {
	for i := 0; ; i++ {
		quoted := i
		for quoted < len(data) && data[quoted] == ' ' {
			quoted++
		}
		if d.quotes && quoted < len(data) && data[quoted] == '"' {
			end := closingQuote(data, quoted+1)
			if end < 0 && atEOF {
				return nil, len(data), errOpenQuote
			} else if end < 0 {
				return nil, 0, nil
			}
			fields = append(fields, strings.ReplaceAll(string(data[quoted+1:end]), `""`, `"`))
			for i = end + 1; i < len(data) && data[i] == ' '; {
				i++
			}
		} else {
			if d.padded && i > 0 && quoted > i {
				i++
			}
			start := i
			for i < len(data) && data[i] != d.delimiter && data[i] != '\n' && data[i] != '\r' {
				i++
			}
			fields = append(fields, string(data[start:i]))
		}
		if i < len(data) && data[i] == d.delimiter {
			continue
		}
		if i < len(data) && data[i] != '\n' && data[i] != '\r' {
			size, _, _ = splitLines(data, atEOF)
			return nil, size, errStrayQuote
		}
		ending, _, _ := splitLines(data[i:], atEOF)
		if ending == 0 && !atEOF {
			return nil, 0, nil
		}
		return fields, i + ending, nil
	}
}

func closingQuote(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		if i+1 == len(data) || data[i+1] != '"' {
			return i
		}
		i += 2
	}
}

func blank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}

// A guess is how well a dialect reads the start of a file.
type guess struct {
	dialect
	header    []string
	named     bool       // the header has a name for text
	above     int        // the rows before the header
	rows      [][]string // those after it with as many fields
	misfits   int
	badQuotes int
}

var separatorLine = regexp.MustCompile(`^"?sep=([,;|\t])"?[\r\n]`) // Excel reads it

// guessDialect prefers a header that names the text, then rows that
// agree with it, then the highest, then the widest.
func (r *reader) guessDialect(s stream) guess {
	delimiters := []byte(",\t;|")
	if match := separatorLine.FindSubmatch(s.head[:min(len(s.head), 10)]); match != nil {
		delimiters = match[1]
	} else if r.Format == "tsv" || r.Format == "" && strings.HasSuffix(strings.ToLower(s.name), ".tsv") {
		delimiters = []byte("\t,;|")
	}
	var best guess
	for i, delimiter := range delimiters {
		g := r.try(s, dialect{delimiter: delimiter, quotes: r.Quoting == nil || *r.Quoting})
		if r.Quoting == nil && g.mayBeBare() && g.badQuotes > 0 {
			if bare := r.try(s, dialect{delimiter: delimiter}); bare.misfits <= g.misfits {
				g = bare // for now, so that the header is found
			}
		}
		if i == 0 || slices.Compare(g.merit(), best.merit()) > 0 {
			best = g
		}
	}
	return best
}

func (g guess) merit() []int {
	merit := []int{0, 0, -g.above, len(g.header)}
	if g.named {
		merit[0] = 1
	}
	if len(g.header) > 1 && len(g.rows) >= g.misfits {
		merit[1] = 1
	}
	return merit
}

func (r *reader) try(s stream, d dialect) guess {
	g := guess{dialect: d}
	var rows [][]string
	for data := s.head; len(data) > 0 && len(rows) < 200; {
		fields, size, err := d.row(data, s.whole)
		if size == 0 {
			break
		} else if err != nil {
			g.badQuotes++
		}
		rows, data = append(rows, fields), data[size:]
	}
	names := slices.Concat(textNames...)
	if r.want.text != nil {
		names = slices.Concat(r.want.text[0]...)
		names = append(names, r.want.text[0].String())
	}
	// Titles may stand above the header, but no row as wide as it.
	filled := func(row []string) int {
		return len(slices.DeleteFunc(slices.Clone(row), func(f string) bool { return blank([]string{f}) }))
	}
	g.above = slices.IndexFunc(rows, func(row []string) bool { return !blank(row) })
	widest := 0
	for i, row := range rows[:min(len(rows), 20)] {
		if slices.ContainsFunc(row, names.Has) && (filled(row) > widest || i == 1 && separatorLine.Match(s.head)) {
			g.above, g.named = i, true
			break
		}
		widest = max(widest, filled(row))
	}
	if g.above < 0 {
		return g
	}
	g.header = rows[g.above]
	g.padded = len(g.header) > 1 &&
		!slices.ContainsFunc(g.header[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	for _, row := range rows[g.above+1:] {
		if len(row) == len(g.header) {
			g.rows = append(g.rows, row)
		} else if !blank(row) || row == nil {
			g.misfits++
		}
	}
	return g
}

// looksLikeTable is for a file whose name does not say so.
func (r *reader) looksLikeTable(s stream) bool {
	g := r.guessDialect(s)
	return g.named && len(g.header) > 1 && len(g.rows) > 4*g.misfits
}

func (g guess) columns() []column {
	columns := make([]column, len(g.header))
	for i, name := range g.header {
		hasWords := slices.ContainsFunc(g.rows, func(row []string) bool {
			_, err := strconv.ParseFloat(strings.TrimSpace(row[i]), 64)
			return err != nil && !blank(row[i:i+1])
		})
		columns[i] = column{path: namedPath(strings.TrimSpace(name)), isText: g.named || hasWords}
	}
	return columns
}
