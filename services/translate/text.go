package translate

import (
	"iter"
	"strings"
	"unicode"
)

// A text is a source or a translation, measured once for all the checks.
type text struct {
	whole  string
	copied []string // its code, formulas and links
	prose  string   // the rest

	characters, letters, hangul, latin int // of the prose
}

func measure(whole string) text {
	t := text{whole: whole, prose: whole}
	if spans := verbatim(whole); len(spans) > 0 {
		var prose strings.Builder
		from := 0
		for _, s := range spans {
			prose.WriteString(whole[from:s.from])
			prose.WriteByte(' ')
			t.copied, from = append(t.copied, whole[s.from:s.to]), s.to
		}
		t.prose = prose.String() + whole[from:]
	}
	blank := true
	for _, r := range t.prose {
		wasBlank := blank
		blank = r <= ' '
		if blank && wasBlank {
			continue // a model does not keep the padding of a table
		}
		t.characters++
		switch {
		case isHangul(r):
			t.hangul++
		case isLatin(r):
			t.latin++
		case r <= unicode.MaxASCII || !unicode.IsLetter(r):
			continue
		}
		t.letters++
	}
	return t
}

func isHangul(r rune) bool { return '가' <= r && r <= '힣' }

func isLatin(r rune) bool {
	return 'a' <= r|0x20 && r|0x20 <= 'z' || r > unicode.MaxASCII && unicode.Is(unicode.Latin, r)
}

// words yields the runs of ASCII letters.
func words(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := 0; at < len(s); at++ {
			if word := leadingWord(s[at:]); word != "" {
				at += len(word)
				if !yield(word) {
					return
				}
			}
		}
	}
}

func leadingWord(s string) string {
	end := 0
	for end < len(s) && 'a' <= s[end]|0x20 && s[end]|0x20 <= 'z' {
		end++
	}
	return s[:end]
}

// head and tail return about n bytes from one end, for patterns that belong there.
func head(s string, n int) string { return strings.ToValidUTF8(s[:min(len(s), n)], "") }
func tail(s string, n int) string { return strings.ToValidUTF8(s[max(len(s)-n, 0):], "") }
