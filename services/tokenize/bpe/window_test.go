package bpe

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWindowsCutAsTheScannerDoes(t *testing.T) {
	parts := []string{" ", " ", " ", "\n", "\r", "a", "word", "누룩", "힣", "1", "23", ".", "(", "-", "'s", "'", "\t", "é", "漢", "…", "\u00a0", "٣"}
	random := rand.New(rand.NewPCG(1, 0))
	for _, pattern := range []string{qwenPattern, llama3Pattern} {
		fast, plain := scannerFor(pattern), scannerFor(pattern)
		fast.windows, plain.windows = true, false
		for range 20_000 {
			var text string
			for kinds := 5 + random.IntN(len(parts)-4); len(text) < 250; {
				text += parts[random.IntN(kinds)]
			}
			var got, want [512]int
			require.Equal(t, want[:plain.scan(text, 0, want[:])], got[:fast.scan(text, 0, got[:])], "%q", text)
		}
	}
}
