package tokenize

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/services/tokenize/bpe"
)

func TestChooseEOD(t *testing.T) {
	for _, c := range []struct{ tokenizer, given, config, want, problem string }{
		{tokenizer: "qwen3", config: `{"eos_token": "<|im_end|>"}`, want: "<|endoftext|>"},
		{tokenizer: "qwen3", given: "<|im_end|>", want: "<|im_end|>"},
		{tokenizer: "midm-shaped-standin", want: "<|end_of_text|>"},
		{tokenizer: "polyglot-ko", config: `{"eos_token": {"content": "<|sep|>"}}`, want: "<|sep|>"},
		{tokenizer: "gpt2", given: "<|eod|>", problem: "not one of the tokenizer's added tokens"},
	} {
		data, err := os.ReadFile(testbed.Shared(t, "tokenizers", c.tokenizer, "tokenizer.json"))
		require.NoError(t, err)
		tokenizer, err := bpe.Parse(data)
		require.NoError(t, err)
		got, _, err := chooseEOD(tokenizer, c.given, []byte(c.config))
		if c.problem != "" {
			require.ErrorContains(t, err, c.problem)
		}
		require.Equal(t, c.want, got)
	}
}
