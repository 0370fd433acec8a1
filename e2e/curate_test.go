package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

type row struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty"`
}

// realRows returns every nth row of a file of outside text, or all of them with -long.
func realRows(t *testing.T, name string, nth int) (rows []row) {
	all, err := testbed.ReadRows[row](testbed.Shared(t, "corpus", name+".jsonl.gz"))
	require.NoError(t, err)
	for i, r := range all {
		if *long || i%nth == 0 {
			rows = append(rows, row{fmt.Sprint(name, "/", i), norm.NFC.String(r.Text), r.Choices})
		}
	}
	return rows
}

func (p *project) writeRows(name string, rows []row) {
	var lines strings.Builder
	for _, r := range rows {
		require.NoError(p.t, json.NewEncoder(&lines).Encode(r))
	}
	p.write(name, lines.String())
}

// dropped returns the reasons of a corpus's dropped documents, by id.
func (p *project) dropped(corpus string) map[string]string {
	reasons := map[string]string{}
	for line := range strings.Lines(p.read("out/dropped/" + corpus + ".jsonl")) {
		drop := decode[struct{ ID, Reason string }](p.t, line)
		reasons[drop.ID] = drop.Reason
	}
	return reasons
}

func (s summary) requireBalanced(t *testing.T) {
	for name, corpus := range s.Corpora {
		accounted := corpus.Kept
		for _, n := range corpus.Dropped {
			accounted += n
		}
		require.Equal(t, corpus.Read, accounted, name)
	}
}

// nearest returns each document's greatest exact similarity to any before it.
func nearest(rows []row) []float64 {
	holders, sizes, best := map[string][]int32{}, make([]int, len(rows)), make([]float64, len(rows))
	for i, r := range rows {
		shared := make([]int, i)
		for shingle := range testbed.Shingles(r.Text) {
			for _, earlier := range holders[shingle] {
				shared[earlier]++
			}
			holders[shingle] = append(holders[shingle], int32(i))
			sizes[i]++
		}
		for j, both := range shared {
			best[i] = max(best[i], float64(both)/float64(sizes[i]+sizes[j]-both))
		}
	}
	return best
}

func copiesOf(random *rand.Rand, originals []row, tag string) (copies []row) {
	for n, i := range random.Perm(len(originals))[:len(originals)/4] {
		kind := testbed.CopyKinds()[n%3]
		copies = append(copies, row{ID: fmt.Sprint(tag, " ", kind, " ", originals[i].ID), Text: testbed.Copy(random, originals[i].Text, kind)})
	}
	return copies
}

func TestCopiesInRealText(t *testing.T) {
	t.Parallel()
	p, random := newProject(t), rand.New(rand.NewPCG(*seed, 0))
	ko, en := realRows(t, "ko-wiki", 6), append(realRows(t, "en-wiki", 10), realRows(t, "math-gsm8k-train", 6)...)
	mirror := append(copiesOf(random, ko, "mirror"), realRows(t, "ko-d2l", 6)...)
	ko, en = append(ko, copiesOf(random, ko, "copy")...), append(en, copiesOf(random, en, "copy")...)
	p.writeRows("ko/1.jsonl", ko[:len(ko)/2])
	p.writeRows("ko/2.jsonl", ko[len(ko)/2:])
	p.writeRows("en.jsonl", en)
	p.writeRows("mirror.jsonl", mirror)
	p.recipe("shard_size: 300K\ncurate: {dedup: near}\ncorpora:\n  - {name: ko, path: ko, language: ko, license: CC BY-SA}\n  - {name: en, path: en.jsonl, language: en}\n")
	p.run()
	before := p.digests("out/dataset/ko")
	p.write("recipe.yaml", p.read("recipe.yaml")+"  - {name: mirror, path: mirror.jsonl, language: ko}\n")
	s := p.run()
	s.requireBalanced(t)
	require.Equal(t, before, p.digests("out/dataset/ko"))
	require.NotRegexp(t, " (ko|en)(;|$)", p.computed(s), "a later corpus leaves the earlier ones as they are")

	t.Run("those above the threshold go and no others", func(t *testing.T) {
		gone := p.dropped("ko")
		maps.Copy(gone, p.dropped("en"))
		maps.Copy(gone, p.dropped("mirror"))
		for language, rows := range map[string][]row{"ko": slices.Concat(ko, mirror), "en": en} {
			all, went := map[bool]float64{}, map[bool]float64{}
			for i, similarity := range nearest(rows) {
				all[similarity >= 0.8]++
				if gone[rows[i].ID] != "" {
					went[similarity >= 0.8]++
				}
			}
			t.Logf("%s: %v of %v copies went, and %v of %v distinct documents", language, went[true], all[true], went[false], all[false])
			require.Greater(t, all[true], 100.0)
			require.GreaterOrEqual(t, went[true]/all[true], 0.98)
			require.Zero(t, went[false])
		}
	})

	t.Run("a thousand tokens lead to their records", func(t *testing.T) {
		var offsets []string
		for _, offset := range []int{0, s.Corpora["ko"].Tokens - 1} {
			offsets = append(offsets, fmt.Sprint(offset))
		}
		for range 1000 {
			offsets = append(offsets, fmt.Sprint(random.IntN(s.Corpora["ko"].Tokens)))
		}
		p.write("spans.json", p.ok("trace", "--corpus", "ko", "--json", "--token", strings.Join(offsets, ",")))
		require.NoError(t, testbed.Python(t, testbed.Tokenizers()).Run(t.Context(), python.Command{
			Module: "testdata/check_tokens.py", Args: append([]string{p.dir, smallTokenizer}, offsets...),
		}))
		require.Contains(t, p.ok("trace", "--file", "out/dataset/ko/00000.bin", "--token", "0"), ko[0].ID)
		require.Contains(t, p.fails(2, "trace", "--corpus", "ko", "--token", fmt.Sprint(s.Corpora["ko"].Tokens)), "no such token")
		require.Contains(t, p.fails(2, "trace", "--token", "0"), "say with --corpus or --file")
	})

	t.Run("a copy leads to its survivor", func(t *testing.T) {
		copied := p.trace(mirror[0].ID)
		require.Equal(t, []any{"mirror", false, "near_duplicate", mirror[0].Text}, []any{copied.Corpus, copied.Kept, copied.Reason, copied.Text})
		require.Equal(t, []any{"ko", true, mirror[0].ID}, []any{copied.Survivor.Corpus, copied.Survivor.Kept, "mirror respaced " + copied.Survivor.ID})
		require.Equal(t, copied.ID, p.trace("mirror.jsonl:1").ID)
		require.Contains(t, p.fails(2, "trace", "--doc", "nobody"), `none has "nobody"`)
	})

	t.Run("the card describes the dataset", func(t *testing.T) { p.requireCard("| ko | ko |", "| CC BY-SA |", "near_duplicate") })
}

func TestPlantedQuestionsAreFound(t *testing.T) {
	t.Parallel()
	p, random := newProject(t), rand.New(rand.NewPCG(*seed, 0))
	var docs []row
	planted := map[string]string{}
	for benchmark, corpus := range map[string]string{"mmlu": "en-books", "kobest": "ko-d2l"} {
		questions, hosts := realRows(t, "bench-"+benchmark, 10), realRows(t, corpus, 10)
		p.writeRows(benchmark+".jsonl", questions)
		questions = slices.DeleteFunc(questions, func(q row) bool { return len(q.Text) < 80 })
		for n, i := range random.Perm(len(questions))[:50] {
			id, host := fmt.Sprint(benchmark, n), []rune(hosts[n%len(hosts)].Text)
			text := testbed.Copy(random, questions[i].Text+"\n"+strings.Join(questions[i].Choices, "\n"), "respaced")
			docs, planted[id] = append(docs, row{ID: id, Text: string(host[:len(host)/2]) + text + string(host[len(host)/2:])}), "contaminated"
		}
		docs = append(docs, hosts...)
	}
	p.writeRows("a.jsonl", docs)
	p.recipe("corpora: [{name: a, path: a.jsonl}]\ncurate: {decontaminate: [mmlu.jsonl, kobest.jsonl]}")
	s := p.run()
	s.requireBalanced(t)
	require.Equal(t, planted, p.dropped("a"))
	require.Equal(t, "[{mmlu 50} {kobest 50}]", fmt.Sprint(s.Benchmarks))
	require.Equal(t, "50 50 100", p.query("SELECT contaminated['mmlu'], contaminated['kobest'], dropped['contaminated'] FROM corpora"))

	for content, want := range map[string]string{"": "", `{"question": "왜?"}`: "too short to be told from ordinary text"} {
		p.write("kobest.jsonl", content)
		require.Regexp(t, `curate.decontaminate\[1\].*`+want, p.fails(2, "run", "recipe.yaml"))
	}
}

func TestCurationComesBeforeTheLLMAndRepeatsNoCall(t *testing.T) {
	t.Parallel()
	const translated = "이것은 5번째로 듣는 수업이다."
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		return testbed.Answer{Content: strings.Replace(script(chat).Content, "이것은 5번째 수업이다.", translated, 1)}
	})
	p := newLLMProject(t, server)
	p.write("en.jsonl", p.read("en.jsonl")+jsonl(numbered(lesson, 12)...))
	p.edit("corpora:", "curate: {dedup: exact}\ncorpora:\n  - {name: en, path: en.jsonl, language: en}")
	s := p.run()
	require.Equal(t, []int{12, 12, 5}, []int{s.Corpora["en"].Kept, s.Corpora["ko"].Dropped["duplicate"], s.Corpora["ko"].Kept}, "a translation is no copy of its source")
	require.Len(t, server.Chats(), llmCalls)

	p.write("quiz.jsonl", jsonl(translated))
	p.edit("dedup: exact", "dedup: near, similarity: 0.95, pii: mask, filters: true, decontaminate: quiz.jsonl")
	s = p.run()
	s.requireBalanced(t)
	require.Equal(t, []int{4, 1}, []int{s.Corpora["ko"].Kept, s.Corpora["ko"].Dropped["contaminated"]}, "translations are checked too")
	require.Len(t, server.Chats(), llmCalls)

	kept, hit := p.trace("en.jsonl:5", "--corpus", "ko"), p.trace("en.jsonl:6", "--corpus", "ko")
	require.Equal(t, []any{true, "이것은 4번째 수업이다.", "This is lesson number 4.", 4}, []any{kept.Kept, kept.Text, kept.Original, kept.Score})
	require.Equal(t, []any{"contaminated", translated, "This is lesson number 5."}, []any{hit.Reason, hit.Text, hit.Original})
	p.requireCard("model-written, by scripted", "model-labelled, by scripted", "| quiz | 1 | 0 | 1 |")
}

func TestFiltersAndMaskingAreSetPerCorpus(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("blocked.txt", "spam.example\n")
	p.write("a.jsonl", jsonl("누룩에 관한 문의는 010-2345-6789로 하면 된다. 행사는 2026-12-25에 열린다.\n저작권자 ⓒ 누룩일보, 무단 전재 금지", "짧다")+
		`{"text": "이 글은 막아 둔 곳에서 왔으므로 학습에 쓰이지 않는다.", "url": "https://www.spam.example/1"}`)
	p.recipe(`curate: {pii: mask, filters: {boilerplate: true, min_length: true, blocked_urls: blocked.txt}}
corpora:
  - {name: all, path: a.jsonl, language: ko}
  - {name: short, path: a.jsonl, filters: {min_length: false}, exempt: [pii]}
  - {name: raw, path: a.jsonl, filters: false, exempt: [pii]}`)
	p.write("tokenizer.json", strings.ReplaceAll(string(testbed.Tokenizer()), "<|sep|>", "#@전화번호@#"))
	p.edit(smallTokenizer, "tokenizer.json")
	s := p.run()
	require.Equal(t, map[string]int{"length": 1, "blocked_url": 1}, s.Corpora["all"].Dropped)
	require.Equal(t, []int{1, 2, 3}, []int{s.Corpora["all"].Kept, s.Corpora["short"].Kept, s.Corpora["raw"].Kept})
	require.Equal(t, "누룩에 관한 문의는 #@전화번호@#로 하면 된다. 행사는 2026-12-25에 열린다.", p.trace("a.jsonl:1", "--corpus", "all").Text)
	require.Equal(t, "all 1; raw 0; short 0", p.query("SELECT corpus, removed['phone'] FROM corpora ORDER BY corpus"))
}

func TestDedupSurvivesGCAndDamage(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	texts := numbered("여러 조각에 담긴 %d번째 글", 90)
	p.write("a.jsonl", jsonl(slices.Concat(texts[:60], texts[:20])...))
	p.write("b.jsonl", jsonl(texts[30:]...))
	p.recipe("shard_size: 500\ncurate: {dedup: exact}\ncorpora:\n  - {name: a, path: a.jsonl}\n")
	p.run()
	p.ok("gc", "--grace=0s")
	p.ok("verify", "--no-repair")

	require.Positive(t, p.damage(isShard))
	p.write("recipe.yaml", p.read("recipe.yaml")+"  - {name: b, path: b.jsonl}\n")
	s := p.run()
	require.Equal(t, []int{60, 30}, []int{s.Corpora["a"].Kept, s.Corpora["b"].Kept})
	want := p.digests("out/dataset")

	p.damage(notTheTokenizer)
	require.NoError(t, os.RemoveAll(p.path("out")))
	p.run()
	require.Equal(t, want, p.digests("out/dataset"))
}
