package testbed

import (
	"math/rand/v2"
	"strings"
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
			gap = map[bool]string{true: "", false: "\n"}[korean]
		}
		respaced.WriteString(word + gap)
	}
	return respaced.String()
}
