package format

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nullNaN puts null for the numbers that Python writes and JSON does not have.
type nullNaN struct{ inString, escaped bool }

func (t *nullNaN) Reset() { *t = nullNaN{} }

func (t *nullNaN) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest, room := src[read:], dst[written:]
		if len(room) < len("null") {
			return written, read, transform.ErrShortDst
		}
		n := 1
		switch b := rest[0]; {
		case t.escaped:
			t.escaped = false
		case b == '"':
			t.inString = !t.inString
		case t.inString && b == '\\':
			t.escaped = true
		case t.inString:
			n = plainRun(rest[:min(len(rest), len(room), 512)])
		case b == 'N' || b == 'I' || b == '-':
			if len(rest) < len("-Infinity") && !atEOF {
				return written, read, transform.ErrShortSrc
			}
			if size := nanSize(rest); size > 0 {
				written, read = written+copy(room, "null"), read+size
				continue
			}
		}
		written, read = written+copy(room, rest[:n]), read+n
	}
	return written, read, nil
}

// plainRun returns how much of a string comes before its next quote or escape.
func plainRun(s []byte) int {
	for _, special := range []byte{'"', '\\'} {
		if i := bytes.IndexByte(s, special); i >= 0 {
			s = s[:i]
		}
	}
	return len(s)
}

func nanSize(s []byte) int {
	for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(s, []byte(word)) {
			return len(word)
		}
	}
	return 0
}

func withoutNaN(raw []byte) []byte {
	if bytes.Contains(raw, []byte("NaN")) || bytes.Contains(raw, []byte("Infinity")) {
		raw, _, _ = transform.Bytes(new(nullNaN), raw)
	}
	return raw
}
