package jsonstring

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

func TestItAgreesWithTheLibrary(t *testing.T) {
	parts := []string{
		"a", "누룩", "eight by", " ", "!", "#", "[", "]", "\x7f", "😀", "\ufffd", `"`, `\`, "\n", "\x00", "\x1f", "\b", "/", "u",
		`\n`, `\"`, `\\`, `\/`, `\x`, `\uB204`, `\u00e9`, `\u0000`, `\ufffd`, `\ud83d`, `\ude00`, `\ud83d\ude00`, `\u12`, `\u12g4`,
	}
	random := rand.New(rand.NewPCG(1, 0))
	valid := 0
	for range 50_000 {
		var text string
		for range random.IntN(9) {
			text += parts[random.IntN(len(parts))]
		}
		quoted, _ := jsontext.AppendQuote(nil, text)
		require.Equal(t, string(quoted), string(Quote(nil, text)))

		for _, input := range []string{string(quoted), `"` + text, `"` + text + `", 1`} {
			got, length := Unquote(nil, []byte(input))
			value, err := jsontext.NewDecoder(bytes.NewBufferString(input)).ReadValue()
			require.Len(t, value, length, "%q", input)
			if err == nil {
				want, _ := jsontext.AppendUnquote(nil, value)
				require.Equal(t, string(want), string(got))
				valid++
			}
		}
	}
	require.InDelta(t, 75_000, valid, 20_000)
}
