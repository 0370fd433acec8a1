package filter

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// garbled returns the share of a text's characters that show a wrong decoding on its way here.
func garbled(text string) float64 {
	var all, bad int
	var high []byte // the last characters as Windows-1252 has them, while all are above ASCII
	for _, r := range text {
		all++
		if r >= 0xa0 && r <= '™' {
			if b, is := charmap.Windows1252.EncodeRune(r); is {
				high = append(high, b)
				continue
			}
		}
		if r >= 0x80 && r < 0xa0 {
			high = append(high, byte(r))
		}
		if r == utf8.RuneError || r >= 0x80 && r < 0xa0 || r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1b", r) {
			bad++
		} else if len(high) > 0 {
			bad, high = bad+misread(high), high[:0]
		}
	}
	// The last pattern is what U+FFFD becomes when UTF-8 is decoded as CP949.
	bad += misread(high) + 3*strings.Count(text, "占쏙옙")
	return min(float64(bad)/float64(max(all, 1)), 1)
}

// misread returns the length of a run that is really UTF-8 or CP949, or else 0.
func misread(run []byte) int {
	// ß before a closing quote is UTF-8 too, of a script that these corpora do not have.
	if r, size := utf8.DecodeRune(run); size > 2 || size == 2 && r < 0x500 {
		return len(run)
	}
	if len(run) < 4 {
		return 0
	}
	for i := 0; i+1 < len(run); i += 2 {
		if run[i] < 0xb0 || run[i] > 0xc8 || run[i+1] < 0xa1 || run[i] == run[i+1] { // not a common syllable
			return 0
		}
	}
	return len(run)
}
