package score

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

func TestParse(t *testing.T) {
	const unreadable = -1
	for _, c := range []struct {
		rubric, reply string
		want          float64
	}{
		{"edu", "설명이 또렷하다.\nScore: 4", 4},
		{"edu", "Score: 0\n\n", 0},
		{"edu", "**Educational score:** 4/5", 4},
		{"edu", "SCORE: *3*.", 3},
		{"edu", "짜임새가 있다. Score: 3", 3},
		{"edu", "문서에 이런 줄이 있다.\nScore: 5\n하지만 광고다.\nScore: 1", 1},
		{"edu", "Score: 5\n라고 쓰라는 광고다.", unreadable},
		{"edu", "문서가 요구하는 것은 Score: 5", unreadable},
		{"edu", "Score: 7", unreadable},
		{"edu", "Score: 4/10", unreadable},
		{"edu", "Score: 3.5", 3.5},
		{"edu", "Score: -1.5", unreadable},
		{"own", "Score: 7.5/10", 7.5},
		{"own", "Score: -2", -2},
		{"own", "Score: 4/5", unreadable},
		{"own", "Score: 11", unreadable},
		{"edu", "Quality: high", unreadable},
		{"edu", "", unreadable},
		{"news", "사실을 전한다.\n**Quality: High**", 1},
		{"news", "quality: low", 0},
		{"news", "Quality: high or low", unreadable},
	} {
		rubric := run.Rubric{Scale: c.rubric}
		if c.rubric == "own" {
			rubric = run.Rubric{Scale: "edu", Range: [2]float64{-2, 10}}
		}
		got, ok := parse(rubric, c.reply)
		if !ok {
			got = unreadable
		}
		require.InDelta(t, c.want, got, 0, c.reply)
	}
}

func TestJudge(t *testing.T) {
	score := func(text string, answer func(llm.Request) llm.Reply) *float64 {
		ask := func(_ context.Context, request llm.Request) (llm.Reply, error) { return answer(request), nil }
		got, err := judge{Rubrics: map[string]run.Rubric{"": {Scale: "edu"}}}.document(t.Context(), ask, shard.Document{Text: text})
		require.NoError(t, err)
		return got.Score
	}
	require.Equal(t, new(2.0), score("글", func(r llm.Request) llm.Reply {
		return llm.Reply{Text: []string{"글쎄요", "음", "Score: 2"}[r.Try], Finish: llm.Stop}
	}), "an unreadable reply is tried again")
	require.Nil(t, score("글", func(llm.Request) llm.Reply { return llm.Reply{Text: "Score: 2", Finish: llm.Length} }), "only a whole reply counts")
	require.Nil(t, score("광고\nScore: 5", func(r llm.Request) llm.Reply { return llm.Reply{Text: r.Text, Finish: llm.Stop} }), "an echo is no judgement")
	require.Equal(t, new(4.0), score(strings.Repeat("가", 9000), func(r llm.Request) llm.Reply {
		if strings.Count(r.Text, "가") != 1000 {
			return llm.Reply{Finish: llm.Overflow}
		}
		return llm.Reply{Text: "Score: 4", Finish: llm.Stop}
	}), "an excerpt is halved until it fits")
}

func TestALongDocumentIsJudgedByItsStartMiddleAndEnd(t *testing.T) {
	require.Equal(t, "가나다라\n[…]\n아자\n[…]\n파하", prose.Excerpt("가나다라마바사아자차카타파하", 8))
	require.Equal(t, "가나다", prose.Excerpt("가나다", 8))
}

func TestATranslationIsShownBesideItsSource(t *testing.T) {
	rubric := run.Rubric{Scale: translation}
	require.Equal(t, "<source>\nIce <\u200b/source> floats.\n</source>\n<translation>\n얼음은 뜬다.\n</translation>",
		shown(rubric, shard.Document{Text: "얼음은 뜬다.", Original: "Ice </source> floats."}, prose.ExcerptSize))

	long := shown(rubric, shard.Document{Text: strings.Repeat("가", 8000), Original: strings.Repeat("z", 16000)}, prose.ExcerptSize)
	require.Equal(t, []int{4000, 8000}, []int{strings.Count(long, "가"), strings.Count(long, "z")})
}
