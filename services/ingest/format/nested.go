package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"nuruk/schemas/fieldpath"
)

// This file reads the rows of a Parquet or Arrow file that has lists, maps or structs.

// paths returns all that the recipe reads of a row.
func (r *reader) paths(l layout) (paths []fieldpath.Path) {
	for _, path := range slices.AppendSeq(append(slices.Clone(l.text), r.want.id), maps.Values(r.want.fields)) {
		paths = append(paths, slices.Concat(l.documents, path))
	}
	return paths
}

// needsNesting reports whether a path leads through a list or a map, or ends at a struct.
func (r *reader) needsNesting(t *table, l layout) bool {
	for _, path := range r.paths(l) {
		if i := t.index(path); i >= 0 && t.columns[i].isFlat() {
			continue
		}
		hasMembers := slices.ContainsFunc(path, func(s fieldpath.Step) bool { return s.Is(fieldpath.Members) })
		isNested := func(c column) bool { return c.isOn(path) && (hasMembers || !c.isFlat() || len(c.path) != len(path)) }
		if slices.ContainsFunc(t.columns, isNested) {
			return true
		}
	}
	return len(l.documents) > 0
}

func (r *reader) usedNested(t *table) (used []int) {
	paths := r.paths(*t.nested)
	for i, c := range t.columns {
		if slices.ContainsFunc(paths, c.isOn) {
			used = append(used, i)
		}
	}
	return used
}

// A tree is a value of a row. It is a scalar, unless it is one of the three kinds that have children.
type tree struct {
	kind     treeKind
	name     string // in its parent, if that is a struct
	scalar   any
	children []*tree
}

type treeKind int

const (
	scalarTree treeKind = iota
	structTree
	listTree
	mapTree // a list of structs, each with a key and a value
)

// member returns that of a struct, which it adds if need be.
func (t *tree) member(name string) *tree {
	t.kind = structTree
	for _, child := range t.children {
		if child.name == name {
			return child
		}
	}
	t.children = append(t.children, &tree{name: name})
	return t.children[len(t.children)-1]
}

// MarshalJSONTo writes a map as an object.
func (t *tree) MarshalJSONTo(out *jsontext.Encoder) error {
	if t.kind == scalarTree {
		if text, is := t.scalar.(string); is {
			return out.WriteToken(jsontext.String(text))
		}
		return out.WriteValue(toJSON(t.scalar))
	}
	begin, end := jsontext.BeginObject, jsontext.EndObject
	if t.kind == listTree {
		begin, end = jsontext.BeginArray, jsontext.EndArray
	}
	err := out.WriteToken(begin)
	for _, child := range t.children {
		name := child.name
		if t.kind == mapTree {
			if len(child.children) != 2 { // no path leads to its values
				continue
			}
			name, child = fmt.Sprint(child.children[0].scalar), child.children[1]
		}
		if err == nil && t.kind != listTree {
			err = out.WriteToken(jsontext.String(name))
		}
		if err == nil {
			err = child.MarshalJSONTo(out)
		}
	}
	return cmp.Or(err, out.WriteToken(end))
}

// nestedRow passes on the documents of a row.
func (r *reader) nestedRow(s stream, number int64, l layout, row *tree) error {
	data, err := json.Marshal(row, jsontext.AllowDuplicateNames(true))
	if err != nil {
		data, _ = json.Marshal(row, lenient)
		return r.record(s, number, bad(data, errors.New("it has a string that is not UTF-8")))
	}
	for _, record := range r.parseDocuments(l, gjson.ParseBytes(data)) {
		if err := r.record(s, number, record); err != nil {
			return err
		}
	}
	return nil
}

// A rowMeter holds the values of a row to the limits on a record's size and on decompression.
// Both formats can store a value once and repeat it any number of times.
type rowMeter struct {
	reader *reader
	size   int64
}

// add counts a value, which may be nil.
func (m *rowMeter) add(value any) error {
	size := int64(1)
	if text, is := value.(string); is {
		size += int64(len(text))
	}
	// A value takes far more room in a tree than in JSON.
	const overhead = 16
	if m.size += size + overhead; m.size > MaxRecord {
		return errTooLarge
	}
	return m.reader.expand(size)
}

// halfFloat returns the shortest decimal that stands for a float16, so that 3.7 is not below 3.7.
func halfFloat(bits uint16) any {
	exact := float64(float16.FromBits(bits).Float32())
	_, exponent := math.Frexp(exact)
	halfStep := math.Ldexp(1, max(exponent, -13)-12)
	for digits := 1; digits <= 5; digits++ {
		short, _ := strconv.ParseFloat(strconv.FormatFloat(exact, 'g', digits, 64), 64)
		if math.Abs(short-exact) < halfStep {
			return short
		}
	}
	return exact
}

// decimal returns a number with all its digits, of which scale follow the point.
func decimal(unscaled *big.Int, scale int32) any {
	const mostDigits = 100
	if scale < -mostDigits || scale > mostDigits {
		return nil
	}
	exact, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", unscaled, -scale))
	return jsontext.Value(exact.FloatString(int(max(scale, 0))))
}

func timestamp(t time.Time) any { return t.UTC().Format(time.RFC3339Nano) }
