package tokenize

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
	"nuruk/services/tokenize/bpe"
)

func TestAWorkerKeepsSeveralTokenizers(t *testing.T) {
	var s Service
	var parsed string
	for _, name := range "ababcdeba" {
		_, err := s.load(run.Tokenizer{Name: string(name)}, func() (*bpe.Tokenizer, error) {
			parsed += string(name)
			return bpe.Parse(testbed.Tokenizer())
		})
		require.NoError(t, err)
	}
	require.Equal(t, "abcdea", parsed, "the fifth pushes out the one that was used longest ago")
}
