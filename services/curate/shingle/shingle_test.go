package shingle_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/services/curate/shingle"
)

func TestSimilarityEqualsThePlainOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var sets shingle.Sets
	for _, name := range []string{"ko-wiki", "math-gsm8k-train"} {
		for _, text := range testbed.Texts(t, testbed.Shared(t, "corpus", name+".jsonl.gz"), "text")[:200] {
			edited := testbed.Copy(random, text, "edited") + " İ Ⱥ ① 漢 …"
			require.InDelta(t, testbed.Shingles(text).Similarity(testbed.Shingles(edited)), sets.Similarity(shingle.Fold(nil, text), shingle.Fold(nil, edited)), 1e-9)
		}
	}
}

// Pairs are made at the very threshold, where a search misses most.
func TestASearchFindsNearlyEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, similarity := range []float64{0.5, 0.8, 0.95, 1} {
		search, missed := shingle.NewSearch(similarity), 0
		for range 1000 {
			text := make([]byte, 40+random.IntN(1000))
			for i := range text {
				text[i] = byte('a' + random.IntN(26))
			}
			a, b := shingle.Sign(text), shingle.Sign(text[int((1-similarity)*float64(len(text)-shingle.Size+1)):])
			bands := slices.Collect(search.Bands(&a))
			shared := slices.ContainsFunc(slices.Collect(search.Bands(&b)), func(band uint64) bool { return slices.Contains(bands, band) })
			if !shared || a.Sketch().Distance(b.Sketch()) > search.Farthest {
				missed++
			}
		}
		require.LessOrEqual(t, missed, 10, similarity)
	}
}
