package prose

import (
	"encoding/binary"
	"strings"
	"unicode"
)

// Looping reports whether a reply repeats itself where its source does not.
func Looping(source, reply string) bool {
	return repeats(reply, func(period int) int { return max(2*period, min(3*period, 90), 36) }) &&
		!repeats(source, func(period int) int { return max(period, 12) })
}

// repeats reports whether some bytes with a letter among them are followed by
// enough bytes of their own copies.
//
// Where eight bytes were last seen gives the one period to try at each place. A
// loop has eight bytes that occur once in its period, so it is found within one.
func repeats(text string, enough func(period int) int) bool {
	const gram = 8
	var lastSeen [1 << 12]int32 // from 1
	for at := 0; at+gram <= len(text); at++ {
		slot := &lastSeen[binary.LittleEndian.Uint64([]byte(text[at:at+gram]))*0x9E3779B97F4A7C15>>52]
		before := int(*slot) - 1
		*slot = int32(at + 1)
		if before < 0 || text[before:before+gram] != text[at:at+gram] {
			continue
		}
		period, from, to := at-before, at, at
		for from > period && text[from-1] == text[from-1-period] {
			from--
		}
		for to < len(text) && text[to] == text[to-period] {
			to++
		}
		if to-from >= enough(period) {
			if strings.ContainsFunc(text[from:to], unicode.IsLetter) {
				return true
			}
			at = to // a rule, or padding
		}
	}
	return false
}
