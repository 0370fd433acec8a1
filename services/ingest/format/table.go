package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/fieldpath"
)

// A column is a leaf of a table's schema.
type column struct {
	path   fieldpath.Path
	isText bool  // its type can hold text
	size   int64 // about how many bytes it has, if the file says
}

// isFlat reports whether the column has one value in each row.
func (c column) isFlat() bool {
	return !slices.ContainsFunc(c.path, func(s fieldpath.Step) bool { return s.Is(fieldpath.Elements) || s.Is(fieldpath.Members) })
}

// isOn reports whether a path leads to the column, into it, or to something that holds it.
func (c column) isOn(path fieldpath.Path) bool {
	own := slices.DeleteFunc(slices.Clone(c.path), func(s fieldpath.Step) bool { return s.Is(fieldpath.Elements) })
	path = slices.DeleteFunc(slices.Clone(path), func(s fieldpath.Step) bool { return s.Is(fieldpath.Elements) })
	for i := range min(len(own), len(path)) {
		if !own[i].Is(fieldpath.Members) && !path[i].Has(own[i][0]) {
			return false
		}
	}
	return true
}

// A table is the columns of a CSV, Parquet or Arrow file, and which hold the text.
type table struct {
	columns []column
	text    []int
	indexes map[string]int // what index has found, by path
	// nested is there if the recipe's paths need more than flat columns. Each row is then read as JSON would be.
	nested *layout
}

// index returns the first column that a path names, or -1. A name with dots
// may be one column's.
func (t *table) index(path fieldpath.Path) int {
	name := path.String()
	i, known := t.indexes[name]
	if !known {
		i = slices.IndexFunc(t.columns, func(c column) bool { return c.path.String() == name })
		if i < 0 {
			i = slices.IndexFunc(t.columns, func(c column) bool { return fieldpath.SameName(c.path.String(), name) })
		}
		t.indexes[name] = i
	}
	return i
}

func (r *reader) newTable(s stream, format string, columns []column) (*table, error) {
	var all, texts []fieldpath.Path
	for _, c := range columns {
		all = append(all, c.path)
		if c.isText {
			texts = append(texts, c.path)
		}
	}
	t := &table{columns: columns, indexes: map[string]int{}}
	l, err := r.want.choose(texts, true, func(path fieldpath.Path) int64 { return columns[t.index(path)].size })
	r.found(s, l.form(format, all))
	if err != nil {
		return nil, err
	}
	if format != "csv" && format != "tsv" && r.needsNesting(t, l) {
		t.nested = &l
		for _, path := range l.text {
			whole := slices.Concat(l.documents, path)
			if !slices.ContainsFunc(columns, func(c column) bool { return c.isText && c.isOn(whole) }) {
				return nil, noField(whole.String(), texts)
			}
		}
		return t, nil
	}
	for _, path := range l.text {
		if len(path) == 0 {
			return nil, noField(path.String(), texts)
		}
		for _, name := range path[len(path)-1] {
			one := append(slices.Clone(path[:len(path)-1]), fieldpath.Step{name})
			i := t.index(one)
			if i < 0 || !columns[i].isText {
				return nil, noField(one.String(), texts)
			} else if slices.ContainsFunc(columns[i+1:], func(c column) bool { return c.path.String() == columns[i].path.String() }) {
				return nil, fmt.Errorf("two columns are named %q", one)
			}
			t.text = append(t.text, i)
		}
	}
	return t, nil
}

// used returns the columns that records are made from.
func (r *reader) used(t *table) []int {
	if t.nested != nil {
		return r.usedNested(t)
	}
	used := append(slices.Clone(t.text), t.index(r.want.id))
	for _, path := range r.want.fields {
		used = append(used, t.index(path))
	}
	slices.Sort(used)
	return slices.DeleteFunc(slices.Compact(used), func(i int) bool { return i < 0 })
}

// row makes a record from flat columns. cell gives a string, nil or another value.
func (r *reader) row(t *table, cell func(column int) any) (record Record) {
	parts := make([]string, len(t.text))
	for i, column := range t.text {
		parts[i], _ = cell(column).(string)
	}
	record.Text = joinParts(parts)
	if !utf8.ValidString(record.Text) {
		return bad([]byte(record.Text), errEncoding)
	}
	r.addFields(&record, func(path fieldpath.Path) jsontext.Value {
		if i := t.index(path); i >= 0 {
			return toJSON(cell(i))
		}
		return nil
	})
	return record
}

func namedPath(names ...string) (path fieldpath.Path) {
	for _, name := range names {
		path = append(path, fieldpath.Step{strings.ToValidUTF8(name, "\ufffd")})
	}
	return path
}
