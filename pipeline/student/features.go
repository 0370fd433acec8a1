package student

import "math/bits"

const (
	featureBits  = 20
	featureCount = 1 << featureBits
	longestGram  = 3
)

// A hasher finds the features of texts. Each is the hash of a run of one to [longestGram] characters.
type hasher struct {
	seen  [featureCount / 64]uint64
	found []uint32
}

// features returns the distinct ones of a text. The result is valid until the next call.
// Letter case makes no difference, nor does the length of a run of spaces.
func (h *hasher) features(text string) []uint32 {
	for _, feature := range h.found {
		h.seen[feature/64] = 0
	}
	h.found = h.found[:0]

	var grams [longestGram]uint64 // the hashes of those that end at the last character, from the shortest
	previous := ' '
	extend(&grams, previous)
	for _, r := range text {
		if r == ' ' && previous == ' ' {
			continue
		} else if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		}
		previous = r
		extend(&grams, r)
		h.add(&grams)
	}
	extend(&grams, ' ')
	h.add(&grams)
	return h.found
}

func extend(grams *[longestGram]uint64, r rune) {
	const multiplier = 0x9E3779B97F4A7C15
	for n := longestGram - 1; n > 0; n-- {
		grams[n] = (bits.RotateLeft64(grams[n-1], 29) ^ uint64(r)) * multiplier
	}
	grams[0] = (uint64(r) + 1) * multiplier
}

func (h *hasher) add(grams *[longestGram]uint64) {
	for _, gram := range grams {
		feature := uint32(gram >> (64 - featureBits))
		if word, bit := &h.seen[feature/64], uint64(1)<<(feature%64); *word&bit == 0 {
			*word |= bit
			h.found = append(h.found, feature)
		}
	}
}
