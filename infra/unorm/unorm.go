// Package unorm composes Unicode text to NFC or NFKC.
//
// It takes its data from x/text but not its algorithm, for two reasons: x/text
// inserts U+034F after 30 combining marks, which changes documents, and
// tokenizers must normalize as an older Unicode version did.
package unorm

import (
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"

	"nuruk/infra/bytescan"
)

// Form is a composed normal form. It is safe for concurrent use.
type Form struct {
	composed, decomposed norm.Form
	assigned             *unicode.RangeTable

	// restless records, for each character below U+10000,
	// whether normalization may change it or join it to the one before.
	restless [1 << 16]bool
	pairs    func() map[[2]rune]rune
}

// NFC returns canonical composition as of a Unicode version, such as "9.0.0".
// Characters assigned later are left alone. Empty means x/text's own version.
func NFC(version string) *Form { return newForm(norm.NFC, norm.NFD, version) }

// NFKC is like [NFC], for compatibility composition.
func NFKC(version string) *Form { return newForm(norm.NFKC, norm.NFKD, version) }

func newForm(composed, decomposed norm.Form, version string) *Form {
	if version == "" {
		version = norm.Version
	}
	f := &Form{composed: composed, decomposed: decomposed, assigned: rangetable.Assigned(version)}
	f.pairs = sync.OnceValue(f.findPairs)
	for r := rune(utf8.RuneSelf); r < 1<<16; r++ {
		f.restless[r] = !isSyllable(r) && f.mayChange(r)
	}
	return f
}

// String returns s in the form. Text that is already in it is not copied.
func (f *Form) String(s string) string {
	var out []byte
	copied := 0
	for i := f.nextRestless(s, 0); i < len(s); i = f.nextRestless(s, i) {
		_, starter := utf8.DecodeLastRuneInString(s[:i])
		start := i - starter
		for i < len(s) {
			r, size := utf8.DecodeRuneInString(s[i:])
			if !f.isRestless(r) {
				break
			}
			i += size
		}
		if fixed := string(f.compose(f.decompose(s[start:i]))); fixed != s[start:i] {
			out = append(append(out, s[copied:start]...), fixed...)
			copied = i
		}
	}
	if copied == 0 {
		return s
	}
	return string(append(out, s[copied:]...))
}

// nextRestless returns the offset of the first restless character at or after i.
func (f *Form) nextRestless(s string, i int) int {
	for i += bytescan.Common(bytescan.Bytes(s[i:])); i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if f.isRestless(r) {
			return i
		}
		// Text in another script stays in this loop.
		i += size
		if i+1 < len(s) && (s[i]|s[i+1] < utf8.RuneSelf || s[i]-0xEA < 4) {
			i += bytescan.Common(bytescan.Bytes(s[i:]))
		}
	}
	return len(s)
}

func (f *Form) isRestless(r rune) bool {
	if r < 1<<16 {
		return f.restless[r]
	}
	return f.mayChange(r)
}

func (f *Form) mayChange(r rune) bool {
	s := string(r)
	settled := f.composed.PropertiesString(s).BoundaryBefore() && f.composed.QuickSpanString(s) == len(s)
	return !settled && unicode.Is(f.assigned, r)
}

// A mark is a character with its canonical combining class.
type mark struct {
	r     rune
	class uint8
}

// decompose returns the decomposition of s in canonical order.
func (f *Form) decompose(s string) []mark {
	marks := make([]mark, 0, len(s))
	for _, r := range s {
		if !unicode.Is(f.assigned, r) {
			marks = append(marks, mark{r: r})
			continue
		}
		for _, part := range f.decomposed.String(string(r)) {
			marks = append(marks, mark{part, norm.NFD.PropertiesString(string(part)).CCC()})
		}
	}
	for i := 0; i < len(marks); i++ {
		start := i
		for i < len(marks) && marks[i].class != 0 {
			i++
		}
		slices.SortStableFunc(marks[start:i], func(a, b mark) int { return int(a.class) - int(b.class) })
	}
	return marks
}

// compose joins each mark to the last starter unless one in between blocks it.
func (f *Form) compose(marks []mark) []rune {
	pairs := f.pairs()
	out := make([]rune, 0, len(marks))
	starter := -1
	var lastClass uint8
	for _, m := range marks {
		if starter >= 0 && (starter == len(out)-1 || lastClass < m.class) {
			if joined, ok := pairs[[2]rune{out[starter], m.r}]; ok {
				out[starter] = joined
				continue
			}
		}
		if m.class == 0 {
			starter = len(out)
		}
		lastClass = m.class
		out = append(out, m.r)
	}
	return out
}

// findPairs lists the pairs of characters that compose to one.
func (f *Form) findPairs() map[[2]rune]rune {
	pairs := map[[2]rune]rune{}
	rangetable.Visit(f.assigned, func(r rune) {
		s := string(r)
		if r >= 0x20000 || norm.NFD.IsNormalString(s) || norm.NFC.String(s) != s {
			return
		}
		parts := norm.NFD.String(s)
		last, size := utf8.DecodeLastRuneInString(parts)
		first, _ := utf8.DecodeRuneInString(norm.NFC.String(parts[:len(parts)-size]))
		pairs[[2]rune{first, last}] = r
	})
	return pairs
}

func isSyllable(r rune) bool { return '가' <= r && r <= '힣' }
