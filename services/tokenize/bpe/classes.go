package bpe

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

//go:embed classes.txt
var classesText string

// A charSet is a sorted list of inclusive ranges.
type charSet [][2]rune

// charSetNamed returns a general category ("Lu"), a group of them ("L"), a script ("Hangul"), or
// one of "space", "digit" and "word". It is empty for any other name.
func charSetNamed(name string) charSet {
	var set charSet
	for line := range strings.Lines(classesText) {
		label, ranges, _ := strings.Cut(line, " ")
		if label != name && (len(label) != 2 || label[:1] != name) {
			continue
		}
		for field := range strings.FieldsSeq(ranges) {
			first, last, _ := strings.Cut(field, "-")
			lo, _ := strconv.ParseInt(first, 16, 32)
			hi, _ := strconv.ParseInt(last, 16, 32)
			set = append(set, [2]rune{rune(lo), rune(hi)})
		}
	}
	slices.SortFunc(set, func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) })
	return set
}

func (s charSet) complement() charSet {
	var out charSet
	next := rune(0)
	for _, r := range s {
		if r[0] > next {
			out = append(out, [2]rune{next, r[0] - 1})
		}
		next = r[1] + 1
	}
	if next <= unicode.MaxRune {
		out = append(out, [2]rune{next, unicode.MaxRune})
	}
	return out
}

// A class is the set of things that the splitters ask about a character.
type class uint8

const (
	letter class = 1 << iota // \p{L}
	number                   // \p{N}
	space                    // \s
	symbol                   // none of the three above
	digit                    // what the Digits pre-tokenizer isolates
	word                     // what a single_word token may not touch
)

type classTable [unicode.MaxRune + 1]class

var loadClasses = sync.OnceValue(func() *classTable {
	table := new(classTable)
	for name, c := range map[string]class{"L": letter, "N": number, "space": space, "digit": digit, "word": word} {
		for _, r := range charSetNamed(name) {
			for i := r[0]; i <= r[1]; i++ {
				table[i] |= c
			}
		}
	}
	for i, c := range table[:] {
		if c&(letter|number|space) == 0 {
			table[i] |= symbol
		}
	}
	return table
})

// at returns the class and size of the character at s[i], or zeros at the end.
func (t *classTable) at(s string, i int) (class, int) {
	if i < len(s) && s[i] < 0x80 {
		return t[s[i]], 1
	}
	return t.atWide(s, i)
}

func (t *classTable) atWide(s string, i int) (class, int) {
	s = s[i:]
	switch {
	case len(s) >= 3 && s[0]&0xF0 == 0xE0:
		return t[uint(s[0]&0x0F)<<12|uint(s[1]&0x3F)<<6|uint(s[2]&0x3F)], 3
	case len(s) >= 2 && s[0]&0xE0 == 0xC0:
		return t[uint(s[0]&0x1F)<<6|uint(s[1]&0x3F)], 2
	case len(s) >= 4 && s[0] >= 0xF0:
		r := uint(s[0]&0x07)<<18 | uint(s[1]&0x3F)<<12 | uint(s[2]&0x3F)<<6 | uint(s[3]&0x3F)
		return t[min(r, unicode.MaxRune)], 4
	case len(s) == 0:
		return 0, 0
	}
	return symbol, 1
}

// skip returns the end of the run of characters of class c that starts at s[i].
func (t *classTable) skip(s string, i int, c class) int {
	for {
		got, size := t.at(s, i)
		if got&c == 0 {
			return i
		}
		i += size
	}
}
