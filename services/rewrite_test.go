package services_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/lineage"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
)

func TestVersionsStayOnTheirSourcesSideOfTheSplit(t *testing.T) {
	t.Parallel()
	p := gradedProject(t, 100)
	runWith := func(versions int) *runstore.Results {
		spec, err := p.Resolve(t.Context(), p.parse(fmt.Sprintf("shard_size: 1000\ncurate: {dedup: exact}\ncorpora: [{name: a, path: a.jsonl},"+
			" {name: b, path: a.jsonl, stages: [{rewrite: {prompt: faq, versions: %d}}]}]", versions)), false)
		require.NoError(t, err)
		spec.Validation = 0.3
		_, results := p.runSpec(spec)
		return results
	}
	runWith(1)
	results := runWith(3)
	require.Len(t, p.llm.Chats(), 300, "more versions pay only for the new ones")
	b := results.Corpora["b"]
	require.Equal(t, []int64{300, 200, 300}, []int64{b.Read, b.Added, b.Kept}, "dedup leaves a rewritten corpus and its source alone")

	held := map[string]bool{}
	for _, source := range p.texts(results, "a") {
		held[source.Text] = source.Validation
	}
	texts := map[string]bool{}
	for _, r := range p.texts(results, "b") {
		require.Contains(t, held, r.Original)
		require.Equal(t, held[r.Original], r.Validation, r.Text)
		texts[r.Text] = true
	}
	require.Len(t, texts, 300)
	require.Positive(t, b.ValidationTokens)

	require.Equal(t, &run.Openings{Documents: 300, Commonest: []run.Opening{
		{Text: "In new words:", Share: 1.0 / 3}, {Text: "In other words:", Share: 1.0 / 3}, {Text: "In plain words:", Share: 1.0 / 3},
	}}, b.Findings["rewrite"].Openings)
	found, err := (&lineage.Tracer{Store: p.Store, Results: results}).Find(t.Context(), "b", "7")
	require.NoError(t, err)
	require.Len(t, found, 3)
	require.Equal(t, []string{"2", "Text 7 3.5"}, []string{found[1].Version, found[1].Original})
}

func TestRewrittenTextIsMaskedAndDecontaminatedAgain(t *testing.T) {
	t.Parallel()
	const question = "Which mould turns the starch of rice into sugar, and where in the brewery does it usually grow?"
	p := newProject(t)
	p.write("quiz.jsonl", []row{{Text: question}})
	p.save("own.txt", "Write it again.")
	p.script(func(chat testbed.Chat) testbed.Answer {
		replies := map[byte]string{'R': "Write to rain@weather.co.kr about it.", 'W': "I cannot help with lotteries.", 'I': question}
		return testbed.Answer{Content: replies[chat.Text[0]]}
	})
	_, results := p.runRecipe(p.parse("curate: {pii: mask, decontaminate: quiz.jsonl}\n" +
		"corpora: [{name: a, path: a.jsonl, stages: [{rewrite: {prompt: own.txt}}]}]"))
	require.Equal(t, map[string]int64{"contaminated": 1, "rewrite_refusal": 1}, results.Corpora["a"].Dropped)
	require.NotContains(t, p.texts(results, "a")[0].Text, "@")
	require.Equal(t, "I cannot help with lotteries.", p.trace(results, "lottery").Reply)
}

func TestALongDocumentIsRewrittenInPassages(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var paragraphs []string
	for _, r := range graded(40) {
		paragraphs = append(paragraphs, r.Text)
	}
	p.write("a.jsonl", []row{{Text: strings.Join(paragraphs, "\n\n")}})
	p.script(func(chat testbed.Chat) testbed.Answer {
		if len(chat.Text) > 300 {
			return testbed.Answer{Content: "Cut off in the", Finish: "length"}
		}
		return testbed.Answer{Content: strings.ToUpper(chat.Text)}
	})
	_, results := p.run("stages: [{rewrite: {prompt: tutorial, passage_size: 400}}]")
	require.Equal(t, strings.ToUpper(strings.Join(paragraphs, "\n\n")), p.texts(results, "a")[0].Text)
}
