package filter

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"nuruk/pipeline/markup"
)

// These are FineWeb-2's limits for Korean. Its limit of 0.196 lines to a word counts morphemes,
// of which the Kiwi analyzer finds about 2.3 in a word between spaces.
const (
	leastEndingSentence = 0.062
	mostLinesPerWord    = 0.196 * 2.3
	mostRepeatedLines   = 0.374
	mostBullets         = 0.9
	mostEllipses        = 0.3
)

// These spare clean text that FineWeb-2 would drop: a short post with no full stop, and an article with a long list.
const (
	fewestLines = 6
	// A document is spared if this share of its characters is in full sentences, or in code.
	enoughProse = 1.0 / 3
	// A sentence counts as full from this many characters.
	fullSentence = 20
)

type lineCounts struct {
	lines, words, endingSentence, repeated, bullets, ellipses int
	characters, inProse                                       int
}

// listLike says why a text looks like a menu or a list of links, or returns "".
func listLike(text string) string {
	if strings.Count(text, "\n") < fewestLines-1 {
		return ""
	}
	n := countLines(text)
	if n.lines < fewestLines || float64(n.inProse) >= enoughProse*float64(n.characters) {
		return ""
	}
	share := func(count int) float64 { return float64(count) / float64(n.lines) }
	switch {
	case share(n.endingSentence) < leastEndingSentence:
		return fmt.Sprintf("%d of its %d lines end a sentence", n.endingSentence, n.lines)
	case float64(n.lines) > mostLinesPerWord*float64(n.words):
		return fmt.Sprintf("its %d lines have %d words", n.lines, n.words)
	case share(n.repeated) > mostRepeatedLines:
		return fmt.Sprintf("%d of its %d lines repeat an earlier one", n.repeated, n.lines)
	case share(n.bullets) > mostBullets:
		return fmt.Sprintf("%d of its %d lines start with a bullet", n.bullets, n.lines)
	case share(n.ellipses) > mostEllipses:
		return fmt.Sprintf("%d of its %d lines are cut off with an ellipsis", n.ellipses, n.lines)
	}
	return ""
}

func countLines(text string) (n lineCounts) {
	seen := map[string]bool{}
	for line, kind := range markup.Lines(text) {
		line = strings.TrimSpace(line)
		length := utf8.RuneCountInString(line)
		n.characters += length
		if kind == markup.Code || kind == markup.Structure && strings.HasPrefix(line, "|") {
			n.inProse += length
		}
		if kind != markup.Prose {
			continue
		}
		n.lines++
		n.words += len(strings.Fields(line))
		if first, _ := utf8.DecodeRuneInString(line); strings.ContainsRune("-*•·▶▷■□○●◆◇>", first) {
			n.bullets++
		}
		if strings.HasSuffix(line, "...") || strings.HasSuffix(line, "…") {
			n.ellipses++
		} else if endsSentence(line) {
			n.endingSentence++
			if length >= fullSentence && !seen[line] {
				n.inProse += length
			}
		}
		if seen[line] {
			n.repeated++
		}
		seen[line] = true
	}
	return n
}

// endsSentence also takes the commonest Korean verb endings, since posts and verse often have no full stop.
func endsSentence(line string) bool {
	line = strings.TrimRight(line, `"'”’」』) ~^ㅋㅎㅠㅜ`)
	last, _ := utf8.DecodeLastRuneInString(line)
	return strings.ContainsRune(".!?。！？", last) || strings.ContainsRune("다요죠까네", last) && strings.Contains(line, " ")
}
