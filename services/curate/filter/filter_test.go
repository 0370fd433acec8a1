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
		"ko-wiki": "ko", "ko-d2l": "ko", "ko-law": "ko",
		"en-wiki": "en", "en-books": "en", "math-gsm8k-train": "en", "code-stackexchange-matheducators": "en",
	} {
		f, all, lost := usual(t, language), 0, map[string]int{}
		kept := 0
		for _, text := range testbed.Texts(t, testbed.Shared(t, "corpus", name+".jsonl.gz"), "text") {
			verdict := f.Apply(shard.Document{Text: text})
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
		{"ko", "처음\n가게 소개\n오시는 길\n장바구니\n주문 조회\n고객 센터\n로그인", "lines"},
		{"en", "Home\nAbout us\nRecipes\nShop\nContact\nSign in\nPrivacy policy.", "lines"},
		{"ko", "새벽에 눈을 떠\n창문을 열었다\n마당에 서리가\n하얗게 앉았네\n독 안의 술은\n소리 없이 익어 간다", ""},
		{"ko", sentence + " 재료는 아래와 같이 준비한다.\n쌀\n물\n누룩\n항아리\n면포\n주걱", ""},
		{"ko", "저작권자 ⓒ 누룩일보 무단 전재 및 재배포 금지", "boilerplate"},
	} {
		verdict := usual(t, c.language).Apply(shard.Document{Text: c.text})
		assert.Equal(t, c.reason, verdict.Drop.Reason, "%.60s: %s", c.text, verdict.Drop.Detail)
		verdict = new(Filter).Apply(shard.Document{Text: c.text})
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
		story + " <저작권자(c) 누룩일보, 무단 전재-재배포 금지> 2026/03/04 09:10 송고",
		story + " 김보리 기자 bori@example.com ▶ 누룩일보 구독하기 ▶ 기사 제보하기 ⓒ 누룩일보, 무단전재 및 재배포 금지",
		story + " Copyright ⓒ 누룩일보. All rights reserved. 무단 전재 및 재배포 금지.",
		story + "\n김보리 기자\nⓒ 누룩일보",
		story + "\n이 기사의 저작권은 누룩일보에 있으며, 무단 전재를 금합니다.",
		"We use cookies to improve your experience.\n" + story,
		story + "\n▶ 누룩일보 채널 구독하기",
		"By Jo Barley, Staff Writer\n" + story + "\nCopyright 2026 The Daily Malt. All rights reserved.",
	} {
		left, removed := withoutBoilerplate(text)
		assert.Equal(t, story, left)
		assert.NotEmpty(t, removed)
	}
	for _, text := range []string{
		"그는 십 년 동안 신문사에서 기자로 일했다.",
		"사진의 무단 도용은 법으로 금지되어 있다.",
		"개정안의 핵심은 무단 복제 금지",
		"따라 해 보자.\n▶ 오른쪽 위의 단추를 클릭\n▶ 뉴스 구독을 해지하려면 설정을 클릭합니다.",
		"ⓐ 날씨\nⓑ 운세\nⓒ 지역뉴스",
		"ⓒ 소금 한 줌",
		"© 표시는 저작권이 있다는 뜻이다.",
		"그가 거친 일\n신문사 기자",
		"We use cookies as the base of this pie.",
		"Copyright 1976 reforms lengthened the term.",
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
	list, err := ParseBlockList([]byte("\ufeff# spam\r\nspam.example\r*.ads.example # all of it\nhttps://blog.example/casino/\n도박.example\n"))
	require.NoError(t, err)
	for address, want := range map[string]string{
		"http://WWW.Spam.example:8080/a?b": "spam.example", "x.ads.example": "ads.example", "https://blog.example/casino/1": "blog.example/casino",
		"http://xn--hq1bt1n.example/": "xn--hq1bt1n.example", "https://notspam.example/": "", "https://blog.example/casinos": "",
		"https://good.example/?from=http://spam.example": "", "https://spam.example@good.example/": "", "": "",
	} {
		assert.Equal(t, want, list.Find(address), address)
	}
	_, err = ParseBlockList([]byte("a.example\n0.0.0.0 b.example"))
	require.ErrorContains(t, err, `line 2: "0.0.0.0 b.example" is not a host`)
	_, err = ParseBlockList([]byte("# nothing"))
	require.ErrorContains(t, err, "lists nothing")
}

func TestTheUsersLists(t *testing.T) {
	words, err := ParseWords([]byte("\ufeff# gambling\r\n카지노\r\nFree  Spins\r\nbet\r\n"))
	require.NoError(t, err)
	for text, want := range map[string]string{
		"온라인카지노에서": "카지노", "Get FREE\nspins now": "free spins", "bet365에서": "bet", "a better alphabet": "", "카지": "",
	} {
		assert.Equal(t, want, words.Find(text), text)
	}

	patterns, err := ParsePatterns([]byte(`^공감 \d+$`))
	require.NoError(t, err)
	verdict := (&Filter{Lists: Lists{Patterns: patterns}}).Apply(shard.Document{Text: "공감 12\n공감 12개를 받았다."})
	assert.Equal(t, "공감 12개를 받았다.", verdict.Keep.Text)
	assert.Equal(t, []shard.Removal{{Reason: "boilerplate", Text: "공감 12"}}, verdict.Removed)

	for list, want := range map[string]string{"a\n(b": "line 2: error parsing regexp", "광고|": "matches every line", "\xb0\xa1": "not UTF-8"} {
		_, err := ParsePatterns([]byte(list))
		assert.ErrorContains(t, err, want)
	}
}
