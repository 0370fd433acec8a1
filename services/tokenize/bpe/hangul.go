package bpe

import "slices"

const syllables = '힣' - '가' + 1

// A seed is a Hangul syllable, with or without a leading space, already merged
// as far as it goes alone. Starting from seeds saves most merges of a Korean word.
//
// That gives the same ids as starting from bytes unless a merge across the
// seed's edge can outrank one inside it. The masks name the neighbouring bytes
// for which one can.
type seed struct {
	ids     [4]uint32
	badPrev uint64 // by the low six bits of a continuation byte before the seed
	badNext uint8  // by the low two bits of a syllable's first byte after it
	n       uint8
}

// A seedTable holds each syllable alone, then each after a space.
type seedTable [2 * syllables]seed

// edgeRanks is the lowest rank at which a token merges with a neighbour, by
// the byte of the neighbour that touches it.
type edgeRanks struct {
	prev [64]uint32
	next [4]uint32
}

// newSeedTable returns nil if the vocabulary lacks a byte of Korean text.
func newSeedTable(t *mergeTable, merges []merge, tokens []string) *seedTable {
	if slices.Contains(t.byteIDs[0x80:0xC0], noID) || slices.Contains(t.byteIDs[0xEA:0xEE], noID) || t.byteIDs[' '] == noID {
		return nil
	}
	edges := findEdges(merges, tokens)
	table := &onHugePages[seedTable](1)[0]
	for i := range rune(syllables) {
		table[i] = newSeed(t, edges, string('가'+i))
		table[syllables+i] = newSeed(t, edges, " "+string('가'+i))
	}
	return table
}

// findEdges covers the tokens that are short enough to be part of a seed.
func findEdges(merges []merge, tokens []string) map[uint32]*edgeRanks {
	edges := map[uint32]*edgeRanks{}
	of := func(id uint32) *edgeRanks {
		if edges[id] == nil {
			e := new(edgeRanks)
			copy(e.prev[:], slices.Repeat([]uint32{noRank}, len(e.prev)))
			copy(e.next[:], e.prev[:])
			edges[id] = e
		}
		return edges[id]
	}
	for rank, m := range slices.Backward(merges) {
		left, right := tokens[m.left], tokens[m.right]
		if left == "" || right == "" {
			continue // not byte-level, so never reached
		}
		if b := left[len(left)-1]; len(right) <= 4 && isContinuation(b) {
			of(m.right).prev[b&63] = uint32(rank)
		}
		if b := right[0]; len(left) <= 4 && startsSyllable(b) {
			of(m.left).next[b&3] = uint32(rank)
		}
	}
	return edges
}

func newSeed(t *mergeTable, edges map[uint32]*edgeRanks, text string) seed {
	var s seed
	ids := s.ids[:len(text)]
	for i := range ids {
		ids[i] = t.byteIDs[text[i]]
	}
	// forbid marks the neighbours that could take an edge token by rank limit.
	forbid := func(limit uint32) {
		if e := edges[ids[0]]; e != nil {
			for b, rank := range e.prev[:] {
				if rank <= limit {
					s.badPrev |= 1 << b
				}
			}
		}
		if e := edges[ids[len(ids)-1]]; e != nil {
			for b, rank := range e.next {
				if rank <= limit {
					s.badNext |= 1 << b
				}
			}
		}
	}
	var highest uint32
	for {
		best, at := uint32(noRank), 0
		for i := range len(ids) - 1 {
			if rank := t.rank(ids[i], ids[i+1]); rank < best {
				best, at = rank, i
			}
		}
		if best == noRank {
			break
		}
		forbid(best)
		highest = max(highest, best)
		ids = slices.Replace(ids, at, at+2, t.joined[best])
	}
	forbid(highest)
	s.n = uint8(len(ids))
	return s
}

// at returns the seed that may stand for the text at piece[i], and the length
// of that text, or nil.
func (table *seedTable) at(piece string, i int) (*seed, int) {
	start, index := i, 0
	if piece[i] == ' ' {
		i, index = i+1, syllables
	}
	if i+3 > len(piece) || !startsSyllable(piece[i]) {
		return nil, 0
	}
	r := uint(piece[i]&0x0F)<<12 | uint(piece[i+1]&0x3F)<<6 | uint(piece[i+2]&0x3F)
	if r-'가' >= syllables {
		return nil, 0
	}
	s := &table[index+int(r-'가')]
	if start > 0 {
		if b := piece[start-1]; !isContinuation(b) || s.badPrev>>(b&63)&1 != 0 {
			return nil, 0
		}
	}
	if i+3 < len(piece) {
		if b := piece[i+3]; !startsSyllable(b) || s.badNext>>(b&3)&1 != 0 {
			return nil, 0
		}
	}
	return s, i + 3 - start
}

func isContinuation(b byte) bool { return b&0xC0 == 0x80 }
func startsSyllable(b byte) bool { return b-0xEA < 4 }
