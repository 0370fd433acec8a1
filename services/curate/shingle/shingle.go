// Package shingle measures how much texts have in common, whatever their spacing, case and punctuation.
package shingle

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// Size is the bytes in a shingle, and one starts at each character. That makes five Hangul
// syllables or fifteen Latin letters, which say about as much, with no need to know the language.
const Size = 15

// ascii is what [Fold] makes of each character, or zero if it is left out.
const ascii = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00$\x00\x00\x00\x00\x00\x00+\x00\x00\x00\x000123456789\x00\x00<=>\x00" +
	"\x00abcdefghijklmnopqrstuvwxyz\x00\x00\x00^\x00" +
	"`abcdefghijklmnopqrstuvwxyz\x00|\x00~\x00"

// Fold returns a text's letters, digits and symbols in lower case. It reuses buffer.
func Fold(buffer []byte, text string) []byte {
	out, n := slices.Grow(buffer[:0], len(text)*3/2+1)[:len(text)*3/2+1], 0 // a few letters are longer in lower case
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c < utf8.RuneSelf:
			out[n] = ascii[c]
			n, i = n+(int(ascii[c])+255)>>8, i+1
		case c-0xeb < 2 && i+2 < len(text): // most of Hangul
			out[n], out[n+1], out[n+2] = c, text[i+1], text[i+2]
			n, i = n+3, i+3
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			i += size
			if r >= '가' && r <= '힣' {
				n += utf8.EncodeRune(out[n:], r)
			} else if size > 1 && unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.S) {
				n += utf8.EncodeRune(out[n:], unicode.ToLower(r))
			}
		}
	}
	return out[:n]
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	return high ^ low
}

// Hash returns the hash of the shingle at the start of folded, which must be long enough.
func Hash(folded []byte) uint64 {
	h := mix(binary.LittleEndian.Uint64(folded), binary.LittleEndian.Uint64(folded[Size-8:]))
	return (h ^ h>>32) * 0x9e3779b97f4a7c15
}

// All yields each shingle's place and hash. A text that is too short for one is its own.
func All(folded []byte) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		if len(folded) < Size {
			yield(0, xxh3.Hash(folded))
			return
		}
		for i := range len(folded) - Size + 1 {
			if utf8.RuneStart(folded[i]) && !yield(i, Hash(folded[i:])) {
				return
			}
		}
	}
}
