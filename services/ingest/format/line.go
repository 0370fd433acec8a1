package format

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	fastutf8 "github.com/segmentio/asm/utf8"
	"github.com/tidwall/gjson"

	"nuruk/infra/jsonstring"
)

// A lineParser is the quick way through a line that is a plain, valid object. It reads
// each string once, where gjson takes four passes. Any other line is left to [parseValue].
type lineParser struct {
	text    []byte
	decoder jsontext.Decoder // for the values that are not strings
}

// parse returns nil for a line that needs the general parser.
func (p *lineParser) parse(line []byte) *node {
	if !fastutf8.Valid(line) {
		return nil
	}
	object := &node{Result: gjson.Result{Type: gjson.JSON, Raw: string(line)}}
	at := 0
	// next passes a mark, and any spaces around it.
	next := func(mark byte) bool {
		rest, found := bytes.CutPrefix(bytes.TrimLeft(line[at:], " "), []byte{mark})
		at = len(line) - len(bytes.TrimLeft(rest, " "))
		return found
	}
	for more := next('{'); more; more = next(',') {
		name := p.value(line[at:], object.Raw[at:])
		at += len(name.Raw)
		if name.Type != gjson.String || !next(':') {
			return nil
		}
		value := p.value(line[at:], object.Raw[at:])
		at += len(value.Raw)
		if value.Raw == "" {
			return nil
		}
		object.members = append(object.members, jsonMember{name.Str, value})
	}
	if object.members == nil || !next('}') || at < len(line) {
		return nil
	}
	return object
}

// value reads the value that the rest of a line starts with. Its Raw is empty if there is none.
func (p *lineParser) value(rest []byte, same string) gjson.Result {
	var length int
	p.text, length = jsonstring.Unquote(p.text[:0], rest)
	if length == len(p.text)+2 {
		return gjson.Result{Type: gjson.String, Raw: same[:length], Str: same[1 : length-1]}
	} else if length > 0 {
		return gjson.Result{Type: gjson.String, Raw: same[:length], Str: string(p.text)}
	}
	p.decoder.Reset(bytes.NewBuffer(rest))
	value, _ := p.decoder.ReadValue()
	if int(p.decoder.InputOffset()) != len(value) {
		return gjson.Result{}
	}
	return gjson.Parse(same[:len(value)])
}
