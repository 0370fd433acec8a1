package format

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/fieldpath"
)

// parseDocument takes the text, id and fields from one JSON value.
func (r *reader) parseDocument(l layout, raw []byte) Record {
	if !utf8.Valid(raw) {
		return bad(raw, errEncoding)
	}
	record, err := r.extract(l, &node{raw: raw})
	if _, syntax := errors.AsType[*jsontext.SyntacticError](err); syntax {
		record, err = r.extract(l, &node{raw: withoutNaN(raw)})
	}
	if err != nil {
		return bad(raw, err)
	}
	return record
}

func (r *reader) extract(l layout, document *node) (record Record, err error) {
	var parts []string
	anyFound := false
	for _, path := range l.text {
		values, found, err := document.find(path)
		if err != nil {
			return record, err
		}
		anyFound = anyFound || found
		for _, value := range values {
			var part string
			if kind := value.raw.Kind(); kind != jsontext.KindString && kind != jsontext.KindNull {
				return record, fmt.Errorf("the field %q is not a string", path)
			} else if err := json.Unmarshal(value.raw, &part); err != nil {
				return record, err
			}
			parts = append(parts, part)
		}
	}
	if !anyFound {
		var present []fieldpath.Path
		for _, name := range slices.Sorted(maps.Keys(document.members)) {
			present = append(present, fieldpath.Path{{name}})
		}
		return record, noField(l.text[0].String(), present)
	}
	record.Text = joinParts(parts)
	r.addFields(&record, func(path fieldpath.Path) jsontext.Value {
		if values, _, _ := document.find(path); len(values) > 0 {
			return values[0].raw
		}
		return nil
	})
	return record, nil
}

// joinParts leaves out the parts that are empty, such as a missing subtitle.
func joinParts(parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// addFields sets a record's id and fields from get, which returns nil for one that is absent.
func (r *reader) addFields(record *Record, get func(fieldpath.Path) jsontext.Value) {
	if id := get(r.want.id); id != nil && json.Unmarshal(id, &record.ID) != nil {
		record.ID = string(id)
	}
	for name, path := range r.want.fields {
		if value := get(path); value != nil {
			if record.Fields == nil {
				record.Fields = map[string]jsontext.Value{}
			}
			record.Fields[name] = value.Clone()
		}
	}
}

// toJSON returns a table's cell as a field. What JSON cannot hold, such as NaN, is null.
func toJSON(value any) jsontext.Value {
	data, err := json.Marshal(value, lenient, json.Deterministic(true))
	if err != nil {
		return jsontext.Value("null")
	}
	return data
}

// A node is a JSON value that is parsed only as far as paths lead into it.
type node struct {
	raw     jsontext.Value
	members map[string]jsontext.Value
}

// find returns the values on a path. found is also true for a path that ends
// early at null or at an empty array, which is no mistake in the path.
func (n *node) find(path fieldpath.Path) (values []*node, found bool, err error) {
	if len(path) == 0 {
		return []*node{n}, true, nil
	}
	children, err := n.children(path[0])
	kind := n.raw.Kind()
	found = kind == jsontext.KindNull || kind == jsontext.KindBeginArray && len(children) == 0 && path[0].Is(fieldpath.Elements)
	for i := 0; i < len(children) && err == nil; i++ {
		var more []*node
		var foundMore bool
		more, foundMore, err = (&node{raw: children[i]}).find(path[1:])
		values, found = append(values, more...), found || foundMore
	}
	return values, found, err
}

func (n *node) children(step fieldpath.Step) (children []jsontext.Value, err error) {
	switch kind := n.raw.Kind(); {
	case step.Is(fieldpath.Elements) && kind == jsontext.KindBeginArray:
		err := json.Unmarshal(n.raw, &children)
		return children, err
	case step.Is(fieldpath.Elements) && kind != jsontext.KindNull: // a lone value where a list of them belongs
		return []jsontext.Value{n.raw}, nil
	case kind != jsontext.KindBeginObject:
		return nil, nil
	case step.Is(fieldpath.Members):
		w := walker{Decoder: jsontext.NewDecoder(bytes.NewBuffer(n.raw)), visit: func(value []byte) error {
			children = append(children, bytes.Clone(value))
			return nil
		}}
		err := w.walk(fieldpath.Path{step})
		return children, err
	case n.members == nil:
		if err := json.Unmarshal(n.raw, &n.members); err != nil {
			return nil, err
		}
	}
	for _, name := range step {
		value, exact := n.members[name]
		if !exact {
			for _, other := range slices.Sorted(maps.Keys(n.members)) {
				if value == nil && fieldpath.SameName(name, other) {
					value = n.members[other]
				}
			}
		}
		if value != nil {
			children = append(children, value)
		}
	}
	return children, nil
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// withoutNaN puts null for the numbers that Python writes and JSON does not have.
func withoutNaN(raw []byte) []byte {
	if !bytes.Contains(raw, []byte("NaN")) && !bytes.Contains(raw, []byte("Infinity")) {
		return raw
	}
	return stringOrNaN.ReplaceAllFunc(raw, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}
