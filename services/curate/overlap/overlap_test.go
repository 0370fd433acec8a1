package overlap_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
	"nuruk/services/curate/overlap"
)

// Each question is planted with its choices in the middle of a real article.
func TestPlantedQuestionsAreFoundAndRealTextIsLeft(t *testing.T) {
	for benchmark, corpora := range map[string][]string{
		"bench-mmlu": {"en-wiki", "en-books", "math-gsm8k-train", "code-stackexchange-matheducators"}, "bench-kobest": {"ko-wiki", "ko-d2l", "ko-law"},
	} {
		questions, err := testbed.ReadRows[run.Question](testbed.Shared(t, "corpus", benchmark+".jsonl.gz"))
		require.NoError(t, err)
		finder := overlap.Finder{Index: new(overlap.Index)}
		tooShort := finder.Add(0, questions)
		var clean []string
		documents := 0
		for _, corpus := range corpora {
			for _, text := range testbed.Texts(t, testbed.Shared(t, "corpus", corpus+".jsonl.gz"), "text") {
				documents++
				if hits := finder.Find(text); hits == nil {
					clean = append(clean, text)
				} else {
					t.Logf("%s: %.30q holds %s", corpus, text, hits[0].Question)
				}
			}
		}
		t.Logf("%s: %d of %d questions are too short; %d of %d real documents hold one", benchmark, tooShort, len(questions), documents-len(clean), documents)
		assert.Less(t, documents-len(clean), documents/50)

		random := rand.New(rand.NewPCG(1, 0))
		for kind, least := range map[string]float64{"respaced": 0.99, "edited": 0.7} {
			found := 0
			for _, q := range questions {
				host := clean[random.IntN(len(clean))]
				head, tail := []rune(host[:min(len(host), 400)]), []rune(host[max(len(host)-400, 0):])
				planted := testbed.Copy(random, q.Text+"\n- "+strings.Join(q.Choices, "\n- "), kind)
				if finder.Find(string(head[:min(len(head), 100)])+"\nQ. "+planted+"\n"+string(tail[max(len(tail)-100, 0):])) != nil {
					found++
				}
			}
			t.Logf("%s: %d of %d are found when %s", benchmark, found, len(questions), kind)
			assert.Greater(t, float64(found), least*float64(len(questions)))
		}
	}
}

func TestAShortQuestionNeedsItsChoices(t *testing.T) {
	finder := overlap.Finder{Index: new(overlap.Index)}
	require.Equal(t, 1, finder.Add(3, []run.Question{
		{ID: "rain", Text: "비가 많이 내렸다.", Choices: []string{"강물이 크게 불었다.", "빨래가 금방 말랐다."}},
		{ID: "sum", Text: "2 + 2?", Choices: []string{"3", "4"}},
	}))
	require.Empty(t, finder.Find("어제는 비가 많이 내렸다. 그래서 집에 있었다. 2 + 2? 3, 4"))
	require.Equal(t, []overlap.Hit{{Benchmark: 3, Question: "rain"}}, finder.Find("문제: 비가많이 내렸다 ① 강물이 크게 불었다 ② 빨래가 금방 말랐다"))
}

func TestAStockQuestionIsToldByItsChoicesOrItsPassage(t *testing.T) {
	const stock = "다음 글을 읽고, 이 글의 내용과 일치하는 것을 하나만 고르십시오."
	passages := testbed.Prose(1, 4)
	questions := []run.Question{
		{ID: "letters", Text: stock, Passage: passages[0], Choices: []string{"ㄱ", "ㄴ", "ㄷ"}},
		{ID: "words", Text: stock, Passage: passages[1], Choices: []string{"보리는 가을에 심는다", "벼는 물을 싫어한다", "밀은 여름에 심는다"}},
		{ID: "apart", Text: stock, Choices: []string{"소금은 바다에서 얻는다", "꿀은 나무에서 캔다", "엿은 콩으로 곤다"}},
	}
	finder := overlap.Finder{Index: new(overlap.Index)}
	require.Zero(t, finder.Add(0, questions))
	for i, q := range questions {
		planted := stock + "\n" + passages[i] + "\n① " + strings.Join(q.Choices, " ② ")
		assert.Equal(t, []overlap.Hit{{Question: q.ID}}, finder.Find(planted))
	}
	assert.Empty(t, finder.Find(passages[0]), "a passage alone is ordinary text")
	assert.Empty(t, finder.Find(stock+" 오늘은 비가 온다. ① 맑다 ② 흐리다"), "so is the stock question, with another item")
}
