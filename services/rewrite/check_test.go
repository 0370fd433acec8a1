package rewrite

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
)

// The texts are model-written.
func TestChecks(t *testing.T) {
	const en, ko = "Rain begins as water that the sun lifts from the sea.", "비는 햇볕이 바다에서 끌어올린 물에서 시작된다."
	for _, c := range []struct{ source, reply, finish, want string }{
		{en, "Where does rain come from?\nFrom the sea.", "", "Where does rain come from?\nFrom the sea."},
		{en, "Sure, here is the FAQ:\n\nWhere does rain come from?", "", "Where does rain come from?"},
		{ko, "다음은 요청하신 글입니다:\n비는 바닷물에서 온다.", "", "비는 바닷물에서 온다."},
		{ko, norm.NFD.String("비는\r\n바닷물이다."), "", "비는\n바닷물이다."},
		{"Use kubectl apply with the manifest 파일을 쓴다.", "Use the manifest with kubectl apply 명령이다.", "", "Use the manifest with kubectl apply 명령이다."},
		{"Sorry, the shop is closed today.", "Sorry, we are closed.", "", "Sorry, we are closed."},
		{en, "I'm sorry, but I can't help with that.", "", "refusal"},
		{ko, "죄송하지만 그 요청은 도와드릴 수 없습니다.", "", "refusal"},
		{ko, strings.Repeat("비는 바다에서 온다. ", 9), "", "loop"},
		{ko, strings.Repeat("비는 바다에서 온다. ", 9), "length", "loop"},
		{ko, "비는 바다에서", "length", "too_long"},
		{ko, "비는 바다에서", "content_filter", "unfinished"},
		{ko, "Rain comes from the sea.", "", "language"},
		{en, "비는 바다에서 온다.", "", "language"},
		{ko, "비는 海洋에서 온다.", "", "han"},
		{ko, ko, "", "echo"},
		{ko, "", "", "form"},
	} {
		checks := checker{language: languageOf(prose.Measure(c.source)), builtIn: true}
		got, rejected := checks.read(c.source, llm.Reply{Text: c.reply, Finish: cmp.Or(llm.Finish(c.finish), llm.Stop)})
		if rejected != nil {
			got = rejected.Reason
		}
		assert.Equal(t, c.want, got, c.reply)
	}

	const whole = "Here is the list:\nrain"
	got, rejected := checker{language: english}.read(en, llm.Reply{Text: whole, Finish: llm.Stop})
	require.Nil(t, rejected)
	require.Equal(t, whole, got, "with a user's prompt, the whole reply is the text")
}

func TestEachStyleHasBothLanguages(t *testing.T) {
	require.Equal(t, []string{"encyclopedia", "faq", "tutorial", "word_problem"}, styles())
	for _, style := range styles() {
		for _, language := range []string{korean, english} {
			prompt, err := prompts.ReadFile("prompts/" + style + "/" + language + ".txt")
			require.NoError(t, err)
			require.Equal(t, language, languageOf(prose.Measure(string(prompt))))
		}
	}
}
