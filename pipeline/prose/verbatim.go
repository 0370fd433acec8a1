package prose

import (
	"strings"
)

// A Span is the bytes of some code, a formula or a link, which a model is to copy.
type Span struct{ From, To int }

const (
	// Fence opens and closes a block of code.
	Fence = "```"
	// longestFormula keeps a stray dollar sign from making a formula of a page.
	longestFormula = 4000
)

// Verbatim returns the spans of a text, in order.
func Verbatim(text string) (spans []Span) {
	for at := 0; at < len(text); at++ {
		if c := text[at]; c != '`' && c != '$' && c != '\\' && c != 'h' {
			continue
		}
		if size := spanSize(text[at:]); size > 0 {
			spans = append(spans, Span{at, at + size})
			at += size - 1
		}
	}
	return spans
}

// spanSize returns 0 unless text starts with a span.
func spanSize(text string) int {
	switch {
	case strings.HasPrefix(text, "http://"), strings.HasPrefix(text, "https://"):
		end := strings.IndexFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"<>)]`, r) })
		if end >= 0 {
			text = text[:end]
		}
		return len(strings.TrimRight(text, ".,;:!?'*"))
	case strings.HasPrefix(text, Fence):
		if inside, _, closed := strings.Cut(text[len(Fence):], Fence); closed {
			return len(inside) + 2*len(Fence)
		}
	case strings.HasPrefix(text, "$$"):
		return enclosed(text, "$$", "\n\n")
	case strings.HasPrefix(text, `\[`):
		return enclosed(text, `\]`, "\n\n")
	case strings.HasPrefix(text, `\(`):
		return enclosed(text, `\)`, "\n\n")
	case text[0] == '`' || text[0] == '$':
		// As in Pandoc, "$5 and $6" and "$5-$6" are no formulas.
		size := enclosed(text, text[:1], "\n")
		if size > 0 && text[1] != ' ' && text[size-2] != ' ' && (text[0] == '`' || size == len(text) || !IsDigit(text[size])) {
			return size
		}
	}
	return 0
}

// enclosed measures from an opening mark to a closing one of the same length, if no barrier is between.
func enclosed(text, closing, barrier string) int {
	inside, _, closed := strings.Cut(text[len(closing):min(len(text), longestFormula)], closing)
	if !closed || inside == "" || strings.Contains(inside, barrier) {
		return 0
	}
	return len(inside) + 2*len(closing)
}

// IsDigit reports whether a byte is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }
