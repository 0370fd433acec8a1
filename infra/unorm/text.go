package unorm

import (
	"regexp"
	"strings"
	"sync"
)

var (
	nfc     = sync.OnceValue(func() *Form { return NFC("") })
	lineEnd = regexp.MustCompile(`\r+\n`)
)

// Text makes the changes that every text gets: it drops a BOM, turns CRLF into LF, and composes to NFC.
// Doing so twice changes nothing more, so text that is exported and read again stays the same.
func Text(text string) string {
	text = strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\r\n", "\n")
	if strings.Contains(text, "\r\n") { // the pattern is slow, and seldom needed
		text = lineEnd.ReplaceAllString(text, "\n")
	}
	return nfc().String(text)
}
