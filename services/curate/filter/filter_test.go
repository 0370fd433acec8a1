package filter

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/korean"

	"nuruk/pipeline/testbed"
	"nuruk/schemas/recipe"
	"nuruk/schemas/shard"
)

func usual(t *testing.T, language string) *Filter {
	r, err := recipe.Parse("recipe.yaml", []byte("{name: a, tokenizer: t, corpora: [{name: a, path: a, language: "+language+"}], curate: {filters: true}}"))
	require.NoError(t, err)
	return &Filter{Filters: Settings(r.FiltersOf(r.Corpora[0]), language)}
}

func TestTheDefaultsKeepRealText(t *testing.T) {
	for name, language := range map[string]string{
		"ko-wiki": "ko", "ko-d2l": "ko", "ko-law": "ko", "en-wiki": "en", "en-books": "en", "math-gsm8k-train": "en", "code-stackexchange-matheducators": "en",
	} {
		f, all, lost := usual(t, language), 0, map[string]int{}
		kept := 0
		for _, text := range testbed.Texts(t, testbed.Shared(t, "corpus", name+".jsonl.gz"), "text") {
			verdict, _ := f.Apply(shard.Document{Text: text})
			length, left := utf8.RuneCountInString(text), utf8.RuneCountInString(verdict.Keep.Text)
			all += length
			if verdict.Drop.Reason != "" {
				lost[verdict.Drop.Reason] += length
			} else if kept += left; left < length {
				lost["boilerplate"] += length - left
			}
		}
		t.Logf("%s keeps %.3f%% of %d characters, and loses %v", name, 100*float64(kept)/float64(all), all, lost)
		assert.Greater(t, float64(kept), 0.97*float64(all), name)
	}
}

// The samples are model-written.
func TestReasons(t *testing.T) {
	const sentence = "누룩은 곡물에 곰팡이를 띄워 만든 발효제로, 술을 빚을 때 쓴다."
	asLatin := func(text string) string {
		misread, _ := charmap.Windows1252.NewDecoder().String(text)
		return misread
	}
	cp949, _ := korean.EUCKR.NewEncoder().String(sentence)
	for _, c := range []struct{ language, text, reason string }{
		{"ko", sentence, ""},
		{"ko", "大韓民國은 民主共和國이다. 主權은 國民에게 있고 權力은 國民으로부터 나온다.", ""},
		{"ko", "예제는 다음과 같다.\n```python\n" + "def mean(values):\n    return sum(values) / len(values) if values else float('nan')\nprint(mean(range(ten)))\n```", ""},
		{"en", `Let $f(x) = \frac{1}{\sqrt{2\pi}} e^{-x^2/2}$, so that $\int f(x)\,dx = 1$ and α + β ≤ γ.`, ""},
		{"en", "for (int i = 0; i < n; ++i) { total += a[i] * b[i]; }", ""},
		{"en", "| name | size |\n|------|------|\n| rice | 20 |\n| malt | 35 |", ""},
		{"en", "The café's naïve façade was “über” chic, said Zoë.", ""},
		{"ko", "짧은 글", "length"},
		{"en", strings.Repeat("a", 2e6+1), "length"},
		{"ko", strings.Repeat("지금 바로 가입하세요 최저가 보장! ", 20), "repetition"},
		{"ko", "★☆★☆★☆ ◆◇◆◇◆◇ 대박 ♥♡♥♡♥♡ ▶▷▶▷", "symbols"},
		{"ko", "This whole page is in English, whatever its corpus says.", "language"},
		{"ko", "これは日本語の文章で、韓国語のコーパスには入りません。", "language"},
		{"ko", "这是一篇中文文章，里面没有任何一个韩文字母出现。", "language"},
		{"en", sentence, "language"},
		{"en", "Der Reis wird gewaschen und ist dann nicht mehr mit der Hefe von gestern zu mischen.", "language"},
		{"ko", asLatin(sentence), "encoding"},
		{"ko", asLatin(cp949), "encoding"},
		{"en", asLatin("It’s the brewer’s own recipe, and it isn’t for sale."), "encoding"},
		{"ko", sentence + " 占쏙옙占쏙옙", "encoding"},
		{"ko", sentence + " \ufffd\ufffd", "encoding"},
		{"ko", "저작권자 ⓒ 누룩일보 무단 전재 및 재배포 금지", "boilerplate"},
	} {
		verdict, _ := usual(t, c.language).Apply(shard.Document{Text: c.text})
		assert.Equal(t, c.reason, verdict.Drop.Reason, "%.60s: %s", c.text, verdict.Drop.Detail)
		verdict, _ = new(Filter).Apply(shard.Document{Text: c.text})
		assert.Equal(t, []string{"", c.text}, []string{verdict.Drop.Reason, verdict.Keep.Text}, "every filter is off until it is asked for")
	}
}

func TestBoilerplateGoesAndTheStoryStays(t *testing.T) {
	const story = "시는 도서관을 늦게까지 연다고 밝혔다."
	for _, text := range []string{
		"[한들=누룩일보] 김보리 기자 = " + story,
		"[누룩일보 김보리 기자] " + story,
		story + "\n김보리 기자 bori@example.com\n<저작권자 ⓒ 누룩일보, 무단 전재 및 재배포 금지>",
		story + " <저작권자 © 누룩일보 무단전재 금지>",
		story + " 저작권자 © 누룩일보 무단전재 금지",
		story + "\n▶ 누룩일보 채널 구독하기",
		"By Jo Barley, Staff Writer\n" + story + "\nCopyright 2026 The Daily Malt. All rights reserved.",
	} {
		left, removed := withoutBoilerplate(text)
		assert.Equal(t, story, left)
		assert.Positive(t, removed)
	}
	for _, text := range []string{
		"그는 십 년 동안 신문사에서 기자로 일했다.",
		"기자 회견은 오후에 열렸다.",
		"법은 저작권자의 허락이 없는 무단 복제를 금지한다. 다만 개인이 집에서 쓰려고 복제하는 일은 예외로 하고 있어서 논란이 이어진다.",
		"Copyright protects an author's work for a limited time.",
		"```\nCopyright 2026 The Daily Malt\n```",
	} {
		left, _ := withoutBoilerplate(text)
		assert.Equal(t, text, left)
	}
}

func TestBlockList(t *testing.T) {
	list, err := ParseBlockList("\ufeff# spam\r\nspam.example\r*.ads.example # all of it\nhttps://blog.example/casino/\n도박.example\n")
	require.NoError(t, err)
	for address, want := range map[string]string{
		"http://WWW.Spam.example:8080/a?b": "spam.example", "x.ads.example": "ads.example", "https://blog.example/casino/1": "blog.example/casino",
		"http://xn--hq1bt1n.example/": "xn--hq1bt1n.example", "https://notspam.example/": "", "https://blog.example/casinos": "",
		"https://good.example/?from=http://spam.example": "", "https://spam.example@good.example/": "", "": "",
	} {
		assert.Equal(t, want, list.Find(address), address)
	}
	_, err = ParseBlockList("a.example\n0.0.0.0 b.example")
	require.ErrorContains(t, err, `line 2: "0.0.0.0 b.example" is not a host`)
	_, err = ParseBlockList("# nothing")
	require.ErrorContains(t, err, "lists nothing")
}
