package shardfile_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/shardfile"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/shard"
)

func TestTheZstdProgramAndWeReadTheSameDocuments(t *testing.T) {
	if _, err := exec.LookPath("zstd"); err != nil {
		testbed.Missing(t, "needs zstd")
	}
	random, letters := rand.New(rand.NewPCG(1, 0)), []rune("누룩과 술 malt\n\"\\\x01😀")
	prose := func(n int) string {
		text := make([]rune, n)
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return string(text)
	}
	const rest = len(`{"text":"","source":"a","record":1,"metadata":{"text":"decoy"}}` + "\n")
	for _, texts := range [][]string{{""}, {prose(300)}, {prose(900), "", prose(200_000)}, {strings.Repeat("a", 128<<10-rest)}, {strings.Repeat("a", 400_000)}} {
		var docs []shard.Document
		for _, text := range texts {
			docs = append(docs, shard.Document{Text: text, Ref: shard.Ref{Source: "a", Record: 1, Metadata: shard.Metadata{"text": []byte(`"decoy"`)}}})
		}
		data, err := shardfile.Encode(docs)
		require.NoError(t, err)
		decoded, err := shardfile.Decode[shard.Document](data)
		require.NoError(t, err)
		require.Equal(t, docs, decoded)

		var ours, theirs []string
		var places []int64
		require.NoError(t, shardfile.Texts(data, func(at int64, _ string) { places = append(places, at) }))
		blocks := shardfile.BlocksOf(data, places)
		require.NoError(t, shardfile.Texts(data, func(_ int64, text string) {
			alone, err := blocks.Document(len(ours), func(n int) ([]byte, error) {
				from, to, _ := blocks.Range(n)
				return shardfile.DecodeBlock(data[from:to])
			})
			require.NoError(t, err)
			require.Equal(t, docs[len(ours)], alone, "a document can be read without the rest")
			ours = append(ours, text)
		}))
		zstd := exec.CommandContext(t.Context(), "zstd", "--decompress")
		zstd.Stdin = bytes.NewReader(data)
		lines, err := zstd.Output()
		require.NoError(t, err)
		for line := range bytes.Lines(lines) {
			var doc struct{ Text string }
			require.NoError(t, json.Unmarshal(line, &doc))
			theirs = append(theirs, doc.Text)
		}
		require.Equal(t, texts, ours)
		require.Equal(t, texts, theirs)
	}
}

func TestTextThatIsNotUTF8IsRefused(t *testing.T) {
	_, err := shardfile.Encode([]shard.Document{{Text: "누룩"}, {Text: "\xff"}})
	require.ErrorContains(t, err, "row 2 of a shard: its text is not UTF-8")
}
