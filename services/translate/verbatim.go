package translate

import (
	"strings"
)

// A span is the bytes of some code, a formula or a link: what a translation copies.
type span struct{ from, to int }

const (
	fence = "```"
	// longestFormula keeps a stray dollar sign from making a formula of a page.
	longestFormula = 4000
)

// verbatim returns the spans of a text, in order.
func verbatim(text string) (spans []span) {
	for at := 0; at < len(text); at++ {
		if c := text[at]; c != '`' && c != '$' && c != '\\' && c != 'h' {
			continue
		}
		if size := spanSize(text[at:]); size > 0 {
			spans = append(spans, span{at, at + size})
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
	case strings.HasPrefix(text, fence):
		if inside, _, closed := strings.Cut(text[len(fence):], fence); closed {
			return len(inside) + 2*len(fence)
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
		if size > 0 && text[1] != ' ' && text[size-2] != ' ' && (text[0] == '`' || size == len(text) || !isDigit(text[size])) {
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

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
