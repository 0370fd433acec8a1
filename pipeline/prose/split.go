package prose

import (
	"regexp"
	"slices"
	"unicode/utf8"
)

// boundaries are the places to cut after, best first.
var boundaries = []*regexp.Regexp{
	regexp.MustCompile(`\n[ \t]*\n\s*`),
	regexp.MustCompile(`[.!?。:]["'”’)]*[ \t]*\n`),
	regexp.MustCompile(`[.!?。]["'”’)]*\s+`),
	regexp.MustCompile(`\n`), // which in wrapped text is mid-sentence
	regexp.MustCompile(`\s+`),
}

// Split cuts text into passages of at most limit characters that join to it
// again. Code or a formula is never cut: if it alone is too long it is a
// passage of its own, which has nothing to rewrite.
func Split(text string, limit int) []string {
	if len(text) <= limit {
		return []string{text}
	}
	var passages []string
	spans := Verbatim(text)
	for start := 0; start < len(text); {
		end := start
		for n := 0; n < limit && end < len(text); n++ {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		if end < len(text) {
			end = cut(text, start, end, spans)
		}
		passages, start = append(passages, text[start:end]), end
	}
	return passages
}

// cut returns the best place to end a passage that starts at start.
func cut(text string, start, end int, spans []Span) int {
	around := func(at int) *Span {
		i, _ := slices.BinarySearchFunc(spans, at, func(s Span, at int) int { return s.From - at })
		if i > 0 && at < spans[i-1].To {
			return &spans[i-1]
		}
		return nil
	}
	for _, boundary := range boundaries {
		for _, match := range slices.Backward(boundary.FindAllStringIndex(text[start:end], -1)) {
			if at := start + match[1]; around(at) == nil {
				return at
			}
		}
	}
	switch s := around(end); {
	case s == nil:
		return end
	case s.From > start:
		return s.From
	default:
		return s.To
	}
}
