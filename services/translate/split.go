package translate

import (
	"regexp"
	"slices"
	"unicode/utf8"
)

// boundaries are the places to cut after, best first.
var boundaries = []*regexp.Regexp{
	regexp.MustCompile(`\n[ \t]*\n\s*`),
	regexp.MustCompile(`\n`),
	regexp.MustCompile(`[.!?。]["'”’)]*\s+`),
	regexp.MustCompile(`\s+`),
}

// split cuts text into passages of at most limit characters that join to it
// again. It cuts inside code or a formula only if that alone is too long.
func split(text string, limit int) []string {
	var passages []string
	blocks := verbatim.FindAllStringIndex(text, -1)
	for start := 0; start < len(text); {
		end := start
		for n := 0; n < limit && end < len(text); n++ {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		if end < len(text) {
			end = cut(text, start, end, blocks)
		}
		passages, start = append(passages, text[start:end]), end
	}
	return passages
}

// cut returns the best place in text[start:end] to end a passage.
func cut(text string, start, end int, blocks [][]int) int {
	inBlock := func(at int) bool {
		i, _ := slices.BinarySearchFunc(blocks, at, func(block []int, at int) int { return block[0] - at })
		return i > 0 && at < blocks[i-1][1]
	}
	for _, spareBlocks := range []bool{true, false} {
		for _, boundary := range boundaries {
			for _, match := range slices.Backward(boundary.FindAllStringIndex(text[start:end], -1)) {
				if at := start + match[1]; !spareBlocks || !inBlock(at) {
					return at
				}
			}
		}
	}
	return end
}
