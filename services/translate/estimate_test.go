package translate

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/schemas/shard"
	"nuruk/services/tokenize/bpe"
)

func TestTheEstimateIsNearQwen3sCountOnNews(t *testing.T) {
	data, err := os.ReadFile(testbed.Shared(t, "tokenizers", "qwen3", "tokenizer.json"))
	require.NoError(t, err)
	tokenizer, err := bpe.Parse(data)
	require.NoError(t, err)
	text := func(field string) string {
		return strings.Join(testbed.Texts(t, testbed.Shared(t, "corpus", "parallel-ntrex.jsonl.gz"), field), "\n")
	}
	for to, pair := range map[string][2]string{"ko": {text("text"), text("text_ko")}, "en": {text("text_ko"), text("text")}} {
		tokens, _ := translator{To: to, PassageSize: 3000}.Estimate(shard.Document{Text: pair[0]})
		require.InEpsilon(t, len(tokenizer.NewEncoder().Encode(nil, pair[0])), tokens.Prompt, 0.1, to)
		require.InEpsilon(t, len(tokenizer.NewEncoder().Encode(nil, pair[1])), tokens.Completion, 0.1, to)
	}
}
