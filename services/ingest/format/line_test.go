package format

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestTheQuickWayThroughALineAgreesWithTheSlowOne(t *testing.T) {
	seeds := []string{
		`{"id":7,"text":"누룩\n\"술\" \ud83d\ude00","meta":{"a":[1,{"b":"}"}]},"none":null}`,
		`{ "te\u0078t" : "plain", "n": -1.5e3 , "ok": true, "": "" }`,
	}
	marks := []byte("{}[]\":,\\ \t0eN\xff")
	random := rand.New(rand.NewPCG(1, 0))
	var p lineParser
	taken := 0
	for i := range 20_000 {
		line := []byte(seeds[i%2])
		for range random.IntN(3) {
			at := random.IntN(len(line))
			line = slices.Replace(line, at, at+random.IntN(2), marks[random.IntN(len(marks)):][:random.IntN(2)]...)
		}
		quick := p.parse(line)
		if quick == nil {
			continue
		}
		taken++
		require.True(t, jsontext.Value(line).IsValid(jsontext.AllowDuplicateNames(true)), "%s", line)
		var want []jsonMember
		for name, value := range gjson.ParseBytes(line).ForEach {
			value.Index = 0
			want = append(want, jsonMember{name.Str, value})
		}
		require.Equal(t, want, quick.members, "%s", line)
	}
	require.Greater(t, taken, 10_000)
}
