package testbed

import (
	"math/rand/v2"
	"strings"
	"unicode"
)

// CopyKinds returns the ways in which [Copy] changes a text.
func CopyKinds() []string { return []string{"respaced", "edited", "byline"} }

// Copy returns a text as another site might carry it. The bylines are model-written.
func Copy(random *rand.Rand, text, kind string) string {
	words := strings.Split(text, " ")
	korean := strings.ContainsAny(text, "이다는")
	switch {
	case kind == "byline" && korean:
		return "[한들=누룩일보] 김보리 기자 = " + text + "\n저작권자 ⓒ 누룩일보, 무단 전재 금지"
	case kind == "byline":
		return "By Jo Barley, Staff Writer\n" + text + "\nCopyright 2026 The Daily Malt."
	case kind == "edited":
		for range 1 + len(words)/100 {
			words[random.IntN(len(words))] = words[random.IntN(len(words))]
		}
		return strings.Join(words, " ")
	}
	var respaced strings.Builder
	for _, word := range words {
		gap := " "
		if random.IntN(5) == 0 {
			gap = "\n"
			if korean {
				gap = ""
			}
		}
		respaced.WriteString(word + gap)
	}
	return respaced.String()
}

// A ShingleSet is the plain form of what curate compares, as the manual defines it.
type ShingleSet map[string]bool

// Shingles returns a text's.
func Shingles(text string) ShingleSet {
	folded := strings.Map(func(r rune) rune {
		if !unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.S) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
	set := ShingleSet{}
	for i := range folded {
		if i+15 <= len(folded) || i == 0 {
			set[folded[i:min(i+15, len(folded))]] = true
		}
	}
	return set
}

// Similarity returns the Jaccard index.
func (s ShingleSet) Similarity(other ShingleSet) float64 {
	both := 0
	for shingle := range s {
		if other[shingle] {
			both++
		}
	}
	return float64(both) / float64(len(s)+len(other)-both)
}
