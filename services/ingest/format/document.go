package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"nuruk/schemas/fieldpath"
)

// parseValue checks a JSON value that the decoder has not, and returns it.
func parseValue(raw []byte) (gjson.Result, error) {
	const maxDepth = 10_000 // the decoder's limit; gjson is quicker, and has none
	if bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) > maxDepth || !gjson.ValidBytes(raw) {
		raw = withoutNaN(raw)
		if err := json.Unmarshal(raw, new(jsontext.Value), lenient); err != nil {
			return gjson.Result{}, err
		}
	}
	return gjson.ParseBytes(raw), nil
}

// parseDocuments returns the records of a valid JSON value, which may hold several.
func (r *reader) parseDocuments(l layout, value gjson.Result) (records []Record) {
	documents, found, err := (&node{Result: value}).find(l.documents)
	if err == nil && !found {
		err = fmt.Errorf("there is no %s", l.documents)
	}
	if err != nil {
		return []Record{bad([]byte(value.Raw), err)}
	}
	for _, document := range documents {
		records = append(records, r.parseDocument(l, document))
	}
	return records
}

// parseDocument takes the text, id and fields from one valid JSON value.
func (r *reader) parseDocument(l layout, value gjson.Result) Record {
	if !utf8.ValidString(value.Raw) {
		return bad([]byte(value.Raw), errEncoding)
	}
	return r.recordOf(l, &node{Result: value})
}

func (r *reader) recordOf(l layout, document *node) Record {
	record, err := r.extract(l, document)
	if err != nil {
		return bad([]byte(document.Raw), err)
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
			if value.Type != gjson.String && value.Type != gjson.Null {
				return record, fmt.Errorf("the field %q is not a string", path)
			}
			// gjson puts U+FFFD for half a surrogate pair, and may take the next escape with it.
			if strings.Contains(value.Str, "\ufffd") {
				if err := json.Unmarshal([]byte(value.Raw), new(string)); err != nil {
					return record, err
				}
			}
			parts = append(parts, value.Str)
		}
	}
	if !anyFound {
		var present []fieldpath.Path
		for _, m := range document.members {
			present = append(present, namedPath(m.name))
		}
		return record, noField(l.text[0].String(), present)
	}
	record.Text = joinParts(parts)
	if 2*len(record.Text) < len(document.Raw) {
		record.Text = strings.Clone(record.Text) // or a shard would hold on to all the other fields
	}
	r.addFields(&record, func(path fieldpath.Path) jsontext.Value {
		if values, _, _ := document.find(path); len(values) > 0 {
			return jsontext.Value(values[0].Raw)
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
	gjson.Result
	members []jsonMember // of an object, once a path has entered it
}

type jsonMember struct {
	name  string
	value gjson.Result
}

// find returns the values on a path. found is also true for a path that ends
// early at null or at an empty array, which is no mistake in the path.
func (n *node) find(path fieldpath.Path) (values []gjson.Result, found bool, err error) {
	if len(path) == 0 {
		return []gjson.Result{n.Result}, true, nil
	}
	children, err := n.children(path[0])
	found = n.Type == gjson.Null ||
		len(children) == 0 && (n.IsArray() && path[0].Is(fieldpath.Elements) || n.IsObject() && path[0].Is(fieldpath.Members))
	for i := 0; i < len(children) && err == nil; i++ {
		var more []gjson.Result
		var foundMore bool
		more, foundMore, err = (&node{Result: children[i]}).find(path[1:])
		values, found = append(values, more...), found || foundMore
	}
	return values, found, err
}

func (n *node) children(step fieldpath.Step) (children []gjson.Result, err error) {
	if step.Is(fieldpath.Elements) {
		return n.Array(), nil // which takes a lone value for a list of one
	} else if !n.IsObject() {
		return nil, nil
	}
	if n.members == nil {
		for name, value := range n.ForEach {
			n.members = append(n.members, jsonMember{name.Str, value})
		}
	}
	for _, name := range step {
		matches := n.named(func(other string) bool { return other == name || name == fieldpath.Members })
		if len(matches) == 0 {
			matches = n.named(func(other string) bool { return fieldpath.SameName(name, other) })
		}
		if len(matches) > 1 && name != fieldpath.Members {
			return nil, fmt.Errorf("the field %q is there twice", name)
		}
		children = append(children, matches...)
	}
	return children, nil
}

func (n *node) named(is func(string) bool) (values []gjson.Result) {
	for _, m := range n.members {
		if is(m.name) {
			values = append(values, m.value)
		}
	}
	return values
}

// addStrings is addFields for a format whose fields are strings, with "" for one that is absent.
func (r *reader) addStrings(record *Record, get func(name string) string) {
	r.addFields(record, func(path fieldpath.Path) jsontext.Value {
		if value := get(path.String()); value != "" {
			return toJSON(value)
		}
		return nil
	})
}
