package shingle

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

const bins = 128

// A MinHash stands for a text's shingles. Two texts agree in each bin with the probability of their similarity.
type MinHash [bins]uint64

// Sign hashes each shingle once, into one bin, and goes round again only while a bin is
// empty. It is the fast similarity sketch of Dahlgaard, Knudsen and Thorup (2017).
func Sign(folded []byte) (m MinHash) {
	for i := range m {
		m[i] = math.MaxUint64
	}
	for _, hash := range All(folded) {
		m[hash>>57] = min(m[hash>>57], hash<<7>>16)
	}
	for round := uint64(1); slices.Contains(m[:], math.MaxUint64); round++ {
		for _, hash := range All(folded) {
			hash = mix(hash, round) * 0x9e3779b97f4a7c15
			bin := hash >> 57
			if round >= bins {
				bin = round - bins
			}
			m[bin] = min(m[bin], round<<48|hash<<7>>16)
		}
	}
	return m
}

// A Sketch is one bit of each bin.
type Sketch [2]uint64

// Sketch returns the short form.
func (m *MinHash) Sketch() (s Sketch) {
	for i, value := range m {
		s[i/64] |= (mix(value, 0) >> 32 & 1) << (i % 64)
	}
	return s
}

// Distance returns the bits in which two sketches differ.
func (s Sketch) Distance(other Sketch) int {
	return bits.OnesCount64(s[0]^other[0]) + bits.OnesCount64(s[1]^other[1])
}

// A Search finds nearly every pair of texts that has some similarity or more.
type Search struct {
	rows int
	// Farthest is the most by which their sketches differ, but for one pair in a thousand.
	Farthest int
}

// NewSearch takes the longest bands that miss under 0.5% of the pairs at that very similarity.
func NewSearch(similarity float64) Search {
	s, differs := Search{rows: 16}, (1-similarity)/2
	for s.rows > 1 && math.Pow(1-math.Pow(similarity, float64(s.rows)), float64(bins/s.rows)) > 0.005 {
		s.rows--
	}
	s.Farthest = int(math.Ceil(bins*differs + 3.5*math.Sqrt(bins*differs*(1-differs))))
	return s
}

// Bands yields hashes, of which such a pair has one in common.
func (s Search) Bands(m *MinHash) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for band := range bins / s.rows {
			hash := uint64(band)
			for _, value := range m[band*s.rows:][:s.rows] {
				hash = mix(hash, value)
			}
			if !yield(hash) {
				return
			}
		}
	}
}
