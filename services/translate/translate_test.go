package translate

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
	"nuruk/schemas/shard"
)

const (
	english = "The library opened in 1998 and now holds 45,000 books. Call `lend(book)` to borrow one for two weeks."
	korean  = "그 도서관은 1998년에 문을 열었고 지금은 책 45,000권을 소장하고 있다. 두 주 동안 빌리려면 `lend(book)`을 호출한다."
)

func tagged(text string) llm.Reply {
	return llm.Reply{Text: "<translated>" + text + "</translated>", Finish: llm.Stop}
}

func TestRead(t *testing.T) {
	for _, reply := range []llm.Reply{tagged(korean), {Text: "Here it is:\n<Translated>\n" + korean + "\n</TRANSLATED>", Finish: llm.Stop}} {
		got, rejected := read(english, reply, "ko")
		require.Nil(t, rejected)
		require.Equal(t, korean, got)
	}
	_, rejected := read(korean, tagged(english), "en")
	require.Nil(t, rejected)

	for reason, reply := range map[string]llm.Reply{
		"form":       {Text: korean, Finish: llm.Stop},
		"too_long":   {Text: "<translated>" + korean, Finish: llm.Length},
		"unfinished": {Text: tagged(korean).Text, Finish: "content_filter"},
		"empty":      tagged(" "),
		"echo":       tagged(english),
		"language":   tagged("La bibliothèque a ouvert en 1998 et contient 45,000 livres. Appelez `lend(book)`."),
		"refusal":    tagged("죄송하지만 이 글은 번역할 수 없습니다."),
		"preamble":   tagged("다음은 한국어 번역입니다: " + korean),
		"loop":       tagged(korean + strings.Repeat(" 빌린다", 12)),
		"han":        tagged(strings.Replace(korean, "도서관", "图书馆", 1)),
		"length":     tagged("도서관 이야기."),
		"code":       tagged(strings.Replace(korean, "lend(book)", "대출(책)", 1)),
		"numbers":    tagged(strings.Replace(korean, "1998", "1989", 1)),
	} {
		_, rejected := read(english, reply, "ko")
		require.NotNil(t, rejected, reason)
		require.Equal(t, reason, rejected.Reason)
	}
}

func TestSplit(t *testing.T) {
	require.Equal(t, []string{"One. Two.\n\n", "Three. ", "Four and five."}, prose.Split("One. Two.\n\nThree. Four and five.", 16))
	require.Equal(t, []string{"See:\n", "```\na\n\nb\n```\n", "Done."}, prose.Split("See:\n```\na\n\nb\n```\nDone.", 14))

	random := rand.New(rand.NewPCG(1, 0))
	parts := []string{"word", "낱말", " ", ". ", "\n", "\n\n", "```", "$", "$$"}
	for range 2000 {
		var text strings.Builder
		for range random.IntN(60) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		limit := 1 + random.IntN(40)
		passages := prose.Split(text.String(), limit)
		require.Equal(t, text.String(), strings.Join(passages, ""))
		for _, passage := range passages {
			require.True(t, utf8.ValidString(passage) && (utf8.RuneCountInString(passage) <= limit || prose.Verbatim(passage)[0].From == 0), "%q", passage)
		}
	}
}

func translate(t *testing.T, text string, answer func(llm.Request) llm.Reply) shard.Verdict {
	ask := func(_ context.Context, request llm.Request) (llm.Reply, error) { return answer(request), nil }
	verdict, err := translator{To: "ko", PassageSize: 3000}.AskAbout(t.Context(), ask, shard.Document{Text: text})
	require.NoError(t, err)
	return verdict
}

func TestADocumentThatOverflowsIsSplitAndJoinedAgain(t *testing.T) {
	const code = "\n\n```\nprint(1)\n```\n\n"
	verdict := translate(t, english+"\n\n"+english+code+english+"\n", func(request llm.Request) llm.Reply {
		if strings.Count(request.Text, english) > 1 {
			return llm.Reply{Finish: llm.Overflow}
		}
		return tagged(strings.Replace(request.Text, english, korean, 1))
	})
	require.Equal(t, korean+"\n\n"+korean+code+korean+"\n", verdict.Keep.Text)
}

func TestABadReplyIsTriedAgainThenDropped(t *testing.T) {
	verdict := translate(t, english, func(request llm.Request) llm.Reply { return tagged([]string{english, korean}[request.Try]) })
	require.Equal(t, korean, verdict.Keep.Text)

	verdict = translate(t, english, func(llm.Request) llm.Reply { return tagged(english) })
	require.Equal(t, shard.Drop{Reason: "translate_echo", Detail: "the reply is the source", Reply: tagged(english).Text}, verdict.Drop)
}
