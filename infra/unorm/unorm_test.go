package unorm_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/unorm"
)

func TestAgreesWithXTextOnShortRuns(t *testing.T) {
	alphabet := []rune("aeoAu 가각한\u1100\u1112\u1161\u11a8\u11ab\u0300\u0301\u0308\u0323\u0327\u0344\u212b\u0f73\u09c7\u09be\ufb01\u3131\uf900é①")
	nfc, nfkc := unorm.NFC(""), unorm.NFKC("")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := make([]rune, random.IntN(12))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		s := string(text)
		require.Equal(t, norm.NFC.String(s), nfc.String(s), "%+q", s)
		require.Equal(t, norm.NFKC.String(s), nfkc.String(s), "%+q", s)
	}
}

func TestInsertsNothingInALongRunOfMarks(t *testing.T) {
	got := unorm.NFC("").String("e" + strings.Repeat("\u0301", 40))
	require.Equal(t, "é"+strings.Repeat("\u0301", 39), got)
}

func TestLeavesLaterCharactersAlone(t *testing.T) {
	const reiwa = "\u32ff" // assigned in Unicode 12.1
	require.Equal(t, reiwa, unorm.NFKC("9.0.0").String(reiwa))
	require.Equal(t, "令和", unorm.NFKC("").String(reiwa))
}
