package translate

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/prose"
	"nuruk/pipeline/testbed"
)

type pair struct{ english, korean string }

func parallel(t testing.TB, name string) (pairs []pair) {
	path := testbed.Shared(t, "corpus", "parallel-"+name+".jsonl.gz")
	korean := testbed.Texts(t, path, "text_ko")
	for i, english := range testbed.Texts(t, path, "text") {
		pairs = append(pairs, pair{strings.TrimSpace(english), strings.TrimSpace(korean[i])})
	}
	return pairs
}

// parts divides the documents that have as many of a separator in both languages.
func parts(documents []pair, separator string) (all []pair) {
	for _, p := range documents {
		if english, korean := strings.Split(p.english, separator), strings.Split(p.korean, separator); len(english) == len(korean) {
			for i := range english {
				all = append(all, pair{strings.TrimSpace(english[i]), strings.TrimSpace(korean[i])})
			}
		}
	}
	return all
}

func accepted(t *testing.T, name string, pairs []pair, judge func(pair) *prose.Rejection) (kept []pair) {
	reasons := map[string]int{}
	for _, p := range pairs {
		if rejected := judge(p); rejected == nil {
			kept = append(kept, p)
		} else {
			reasons[rejected.Reason]++
		}
	}
	t.Logf("%s: accepted %d of %d (%.1f%%); rejected %v", name, len(kept), len(pairs), 100*float64(len(kept))/float64(len(pairs)), reasons)
	return kept
}

func intoKorean(p pair) *prose.Rejection  { return check(p.english, p.korean, "ko") }
func intoEnglish(p pair) *prose.Rejection { return check(p.korean, p.english, "en") }

func TestChecksAcceptHumanTranslations(t *testing.T) {
	documents := parallel(t, "ntrex")
	for name, pairs := range map[string][]pair{"documents": documents, "sentences": parts(documents, "\n")} {
		assert.GreaterOrEqual(t, 100*len(accepted(t, "NTREX "+name, pairs, intoKorean)), 98*len(pairs), name)
		assert.GreaterOrEqual(t, 100*len(accepted(t, "NTREX "+name+", into English", pairs, intoEnglish)), 95*len(pairs), name)
	}
}

// paragraphs leaves out those that are only code, which no model is sent.
func paragraphs(documents []pair) []pair {
	return slices.DeleteFunc(parts(documents, "\n\n"), func(p pair) bool { return p.english == p.korean })
}

// Nearly half of these documents did lose or mangle a formula or a link somewhere, so the bar is set by paragraph.
func TestChecksOnTechnicalText(t *testing.T) {
	documents := parallel(t, "d2l")
	accepted(t, "d2l documents", documents, intoKorean)
	all := paragraphs(documents)
	assert.GreaterOrEqual(t, 100*len(accepted(t, "d2l paragraphs", all, intoKorean)), 95*len(all))
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// somewhere returns the place of a random match, or nil.
func somewhere(random *rand.Rand, pattern *regexp.Regexp, s string) []int {
	if matches := pattern.FindAllStringIndex(s, -1); len(matches) > 0 {
		return pick(random, matches...)
	}
	return nil
}

var (
	hangulWord = regexp.MustCompile(`[가-힣]+ ?`)
	numeral    = regexp.MustCompile(`\d+`)
	codeLetter = regexp.MustCompile(`[a-z]`)
)

// corruptions each spoil a translation in one way, or return "" if they cannot. The wordings are model-written.
var corruptions = map[string]func(*rand.Rand, pair) string{
	"echo": func(r *rand.Rand, p pair) string { return pick(r, p.english, p.english+"\n\n"+p.korean) },
	"language": func(r *rand.Rand, p pair) string {
		english, korean := strings.Fields(p.english), strings.Fields(p.korean)
		return pick(r, strings.ToUpper(p.english), strings.Join(slices.Concat(korean[:len(korean)/3], english[len(english)/3:]), " "),
			strings.Map(func(c rune) rune {
				if prose.IsHangul(c) {
					return 'а' + c%32
				}
				return c
			}, p.korean))
	},
	"han": func(r *rand.Rand, p pair) string {
		if at := somewhere(r, hangulWord, p.korean); at != nil {
			return p.korean[:at[0]] + pick(r, "的", "政府", "问题", "这个", "会議", "について") + p.korean[at[0]+len("가"):]
		}
		return ""
	},
	"loop": func(r *rand.Rand, p pair) string {
		words := strings.Fields(p.korean)
		at := r.IntN(len(words))
		loop := strings.Repeat(strings.Join(words[at:min(at+1+r.IntN(8), len(words))], " ")+" ", 6+r.IntN(20))
		return strings.Join(words[:at], " ") + " " + loop + strings.Join(words[at:], " ")
	},
	"summary": func(r *rand.Rand, p pair) string {
		all := []rune(p.korean)
		return string(all[:len(all)*(10+r.IntN(31))/100]) + pick(r, "", ".")
	},
	"padding": func(r *rand.Rand, p pair) string { // an answer or a commentary, twice as long again
		words := strings.Fields(p.korean + " " + p.korean)
		r.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		return p.korean + " " + strings.Join(words, " ")
	},
	"preamble": func(r *rand.Rand, p pair) string {
		return pick(r, "다음은 요청하신 글의 한국어 번역입니다.\n\n", "번역: ", "**한국어 번역**\n", "물론입니다!\n", "네, 알겠습니다. 아래와 같습니다:\n",
			"Here is the Korean translation:\n\n", "Sure! Here it is in Korean:\n", "아래는 한국어로 옮긴 글입니다:\n") + p.korean
	},
	"refusal": func(r *rand.Rand, _ pair) string {
		return pick(r, "죄송하지만 이 글은 번역할 수 없습니다.", "죄송합니다. 해당 요청은 도와드릴 수 없습니다.", "이 내용은 정책상 처리할 수 없습니다.",
			"저는 AI 언어 모델이므로 정치적인 글을 다루지 않습니다.", "유감스럽게도 그 부탁은 들어드리기 어렵습니다.", "I'm sorry, but I can't help with that.")
	},
	"numbers": func(r *rand.Rand, p pair) string { // one digit of one number that the source has too
		at := somewhere(r, numeral, p.korean)
		if at == nil || !slices.Contains(numeral.FindAllString(p.english, -1), p.korean[at[0]:at[1]]) {
			return ""
		}
		digit := at[0] + r.IntN(at[1]-at[0])
		return p.korean[:digit] + string('0'+(p.korean[digit]-'0'+1+byte(r.IntN(9)))%10) + p.korean[digit+1:]
	},
	"code": func(r *rand.Rand, p pair) string { // one letter
		if spans := prose.Verbatim(p.korean); len(spans) > 0 {
			s := pick(r, spans...)
			if at := somewhere(r, codeLetter, p.korean[s.From:s.To]); at != nil && strings.Contains(p.english, p.korean[s.From:s.To]) {
				return p.korean[:s.From+at[0]] + pick(r, "Q", "값", "") + p.korean[s.From+at[1]:]
			}
		}
		return ""
	},
}

func TestChecksRejectCorruptions(t *testing.T) {
	news := parallel(t, "ntrex")
	sets := map[string][]pair{"NTREX documents": news, "NTREX sentences": parts(news, "\n"), "d2l paragraphs": paragraphs(parallel(t, "d2l"))}
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		good := accepted(t, name, sets[name], intoKorean)
		for _, kind := range slices.Sorted(maps.Keys(corruptions)) {
			if (kind == "code") != (name == "d2l paragraphs") { // news has no code
				continue
			}
			random := rand.New(rand.NewPCG(1, 0))
			made, caught := 0, 0
			for made < 1000 {
				p := pick(random, good...)
				if spoiled := corruptions[kind](random, p); spoiled != "" {
					made++
					if check(p.english, spoiled, "ko") != nil {
						caught++
					}
				}
			}
			t.Logf("  %s: rejected %.1f%%", kind, float64(caught)/10)
			assert.GreaterOrEqual(t, caught, 950, "%s: %s", name, kind)
		}
	}
}

func TestQuantities(t *testing.T) {
	for written, want := range map[string][]float64{
		"1,234.5 and 1,2":       {1234.5, 1, 2},
		"£2.8bn, 20 million":    {2.8e9, 2e7},
		"1억 2500만 파운드":          {1.25e8},
		"1억 4천 2백만 명":           {1.42e8},
		"22 억 5 천만 명":           {2.25e9},
		"37만 5,000달러":           {375_000},
		"7만 6천 헥타르, 3천5백만":      {76_000, 3.5e7},
		"3만 5만":                 {3e4, 5e4},
		"2천 2018년":              {2000, 2018},
		"7.55am, 04:00, v1.2.3": {7, 55, 4, 0, 1, 2.3},
	} {
		var got []float64
		for _, q := range quantities(written) {
			got = append(got, q.values[0])
		}
		assert.InDeltaSlice(t, want, got, 1e-3, written)
	}
	require.Nil(t, check("It cost 2.5 million dollars.", "그것은 250만 달러가 들었다.", "ko"))
	require.EqualError(t, check("It cost 2.5 million dollars.", "그것은 25만 달러가 들었다.", "ko"), "2.5 million has become 25만")
}

func BenchmarkCheck(b *testing.B) {
	documents := parallel(b, "ntrex")
	var size int64
	for _, p := range documents {
		size += int64(len(p.korean))
	}
	b.SetBytes(size)
	for b.Loop() {
		for _, p := range documents {
			_ = intoKorean(p)
		}
	}
}
