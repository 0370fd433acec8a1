package repeatedlines

import (
	"strings"

	"github.com/zeebo/xxh3"

	"nuruk/pipeline/markup"
)

type line struct {
	text string
	// Structure is never taken out, since it repeats by its nature and the rest makes no sense without it.
	isStructure bool
}

// hash ignores the amount and the kind of white space.
func (l line) hash() uint64 { return xxh3.HashString(strings.Join(strings.Fields(l.text), " ")) }

func linesOf(text string) []line {
	var lines []line
	for text, kind := range markup.Lines(text) {
		lines = append(lines, line{text, kind != markup.Prose})
	}
	return lines
}
