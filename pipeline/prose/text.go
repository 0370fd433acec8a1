// Package prose has what the stages that ask an LLM share: it cuts a text into passages, and checks what a model wrote.
package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Text is a source or a reply, measured once for all the checks.
type Text struct {
	Whole  string
	Copied []string // its code, formulas and links
	Prose  string   // the rest

	Characters, Letters, Hangul, Latin int // of the prose
}

// Measure separates a text's prose from the rest, and counts its letters.
func Measure(whole string) Text {
	t := Text{Whole: whole, Prose: whole}
	if spans := Verbatim(whole); len(spans) > 0 {
		var prose strings.Builder
		from := 0
		for _, s := range spans {
			prose.WriteString(whole[from:s.From])
			prose.WriteByte(' ')
			t.Copied, from = append(t.Copied, whole[s.From:s.To]), s.To
		}
		t.Prose = prose.String() + whole[from:]
	}
	blank := true
	for _, r := range t.Prose {
		wasBlank := blank
		blank = r <= ' '
		if blank && wasBlank {
			continue // a model does not keep the padding of a table
		}
		t.Characters++
		switch {
		case IsHangul(r):
			t.Hangul++
		case isLatin(r):
			t.Latin++
		case r <= unicode.MaxASCII || !unicode.IsLetter(r):
			continue
		}
		t.Letters++
	}
	return t
}

// IsHangul reports whether a character is a Hangul syllable.
func IsHangul(r rune) bool { return '가' <= r && r <= '힣' }

func isLatin(r rune) bool {
	return 'a' <= r|0x20 && r|0x20 <= 'z' || r > unicode.MaxASCII && unicode.Is(unicode.Latin, r)
}

// Words yields the runs of ASCII letters.
func Words(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := 0; at < len(s); at++ {
			if word := LeadingWord(s[at:]); word != "" {
				at += len(word)
				if !yield(word) {
					return
				}
			}
		}
	}
}

// LeadingWord returns the ASCII letters that s starts with.
func LeadingWord(s string) string {
	end := 0
	for end < len(s) && 'a' <= s[end]|0x20 && s[end]|0x20 <= 'z' {
		end++
	}
	return s[:end]
}

// Head returns about n bytes from the start, for patterns that belong there.
func Head(s string, n int) string { return strings.ToValidUTF8(s[:min(len(s), n)], "") }

// Tail is [Head] for the end.
func Tail(s string, n int) string { return strings.ToValidUTF8(s[max(len(s)-n, 0):], "") }

// ExcerptSize is the most characters of a document that a judge, or a student of one, sees.
const ExcerptSize = 4000

// Excerpt takes size characters of a longer text: half from its start, a
// quarter from its middle and a quarter from its end.
func Excerpt(text string, size int) string {
	if len(text) <= size || utf8.RuneCountInString(text) <= size {
		return text
	}
	const gap = "\n[…]\n"
	all := []rune(text)
	head, quarter := size/2, size/4
	middle := (head + len(all) - 2*quarter) / 2
	return string(all[:head]) + gap + string(all[middle:middle+quarter]) + gap + string(all[len(all)-quarter:])
}
