// Package jsonstring quotes and unquotes JSON strings a run of bytes at a time. A corpus is
// nearly all strings, and JSON libraries take those that are not ASCII a character at a time.
//
// It does not look at UTF-8. Its callers check that, or know it.
package jsonstring

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"nuruk/infra/bytescan"
)

var (
	escapes   = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
	unescapes = [256]byte{'"': '"', '\\': '\\', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '/': '/'}
)

// Quote appends text as a JSON string, with the fewest escapes.
func Quote(dst []byte, text string) []byte {
	s := bytescan.Bytes(text)
	for dst = append(dst, '"'); ; {
		n := bytescan.Plain(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return append(dst, '"')
		}
		if b := s[n]; escapes[b] != 0 {
			dst = append(dst, '\\', escapes[b])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', '0'+b>>4, "0123456789abcdef"[b&15])
		}
		s = s[n+1:]
	}
}

// Unquote appends the text of the JSON string that s starts with, and returns that
// string's length. The length is 0 if it is invalid, or has half a surrogate pair.
func Unquote(dst, s []byte) (text []byte, length int) {
	if len(s) == 0 || s[0] != '"' {
		return dst, 0
	}
	for at := 1; ; {
		end := at
		if at < len(s) && s[at] != '\\' { // escapes often come in runs
			end += bytescan.Plain(s[at:])
			dst = append(dst, s[at:end]...)
		}
		switch {
		case end < len(s) && s[end] == '"':
			return dst, end + 1
		case end+1 < len(s) && s[end] == '\\' && unescapes[s[end+1]] != 0:
			dst, at = append(dst, unescapes[s[end+1]]), end+2
			continue
		}
		r := escapedUnit(s[end:])
		at = end + 6
		if utf16.IsSurrogate(r) {
			r, at = utf16.DecodeRune(r, escapedUnit(s[at:])), at+6
			if r == utf8.RuneError {
				return dst, 0
			}
		}
		if r < 0 {
			return dst, 0
		}
		dst = utf8.AppendRune(dst, r)
	}
}

var hexDigits = func() (digits [256]int8) {
	for b := range digits {
		digit, err := strconv.ParseUint(string(rune(b)), 16, 4)
		digits[b] = int8(digit)
		if err != nil {
			digits[b] = -1
		}
	}
	return digits
}()

// escapedUnit reads \uXXXX, and is negative for anything else.
func escapedUnit(s []byte) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	return rune(hexDigits[s[2]])<<12 | rune(hexDigits[s[3]])<<8 | rune(hexDigits[s[4]])<<4 | rune(hexDigits[s[5]])
}
