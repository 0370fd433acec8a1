package services_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/llm"
	"nuruk/infra/python"
	"nuruk/pipeline/export"
	"nuruk/pipeline/lifecycle"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/testbed"
	"nuruk/pipeline/trial"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/ingest"
)

// awkward has metadata of several types, ids that may be missing, and text that a careless reader or writer would change.
const awkward = `{"id": 1, "text": "First 4", "tag": 7}
{"text": "\ufeff\ufeff=SUM(A1)\r\r\n\u2028 \"둘\"\u0000째 3", "tag": "seven"}
{"id": "c", "text": " Third\t😀 <|endoftext|> 4.5", "tag": {"a": [1]}}
`

func TestExportedTextLoadsElsewhereAndGivesTheSameIDs(t *testing.T) {
	if testing.Short() {
		t.Skip("it imports datasets twice")
	}
	t.Parallel()
	py := testbed.Python(t, python.Torch())
	zstandard := testbed.Python(t, python.Env{Name: "zstandard", Pins: "zstandard==0.26.0\n"}) // datasets needs it for .zst
	packages, _ := filepath.Glob(filepath.Join(string(zstandard), "../../lib/*/site-packages"))
	p := newProject(t)
	p.save("a.jsonl", awkward)
	p.save("own.txt", "Score it by its last word.")
	p.save("again.txt", "Write it again.")
	p.script(func(chat testbed.Chat) testbed.Answer {
		if strings.Contains(chat.Instructions, "again") {
			return testbed.Answer{Content: chat.Text}
		}
		return answer(chat)
	})
	_, results := p.runRecipe(p.parse("shard_size: 20\ncorpora: [{name: a, path: a.jsonl, metadata: tag, language: xx," +
		" stages: [{score: {prompt: own.txt}}, {rewrite: {prompt: again.txt}}]}]"))
	want := p.texts(results, "a")
	require.Equal(t, textRow{
		ID: "a.jsonl:2", Text: "=SUM(A1)\n\u2028 \"둘\"\x00째 3", Original: "=SUM(A1)\n\u2028 \"둘\"\x00째 3",
		Metadata: `{"tag":"seven"}`, Scores: map[string]float64{"score": 3},
	}, want[1])
	ids := func() string { return p.load("out/dataset/a/00000.bin") + p.load("out/dataset/a/00000.idx") }
	first := ids()

	for format, name := range map[export.TextFormat]string{export.JSONL: "00000.jsonl.zst", export.Parquet: "00000.parquet"} {
		p.export(results, format)
		require.Contains(t, p.load("out/dataset-card.md"), "| text/a/"+name)
		var printed bytes.Buffer
		require.NoError(t, py.Run(t.Context(), python.Command{
			Module: "testdata/load_text.py", Args: []string{filepath.Join(p.dir, "out/text/a", name), t.TempDir()},
			Env: []string{"PYTHONPATH=" + packages[0], "HF_HUB_OFFLINE=1"}, Output: &printed,
		}))
		var loaded []textRow
		require.NoError(t, json.Unmarshal(printed.Bytes(), &loaded), printed.String())
		require.Equal(t, want, loaded)

		_, again := p.runRecipe(p.parse("corpora: [{name: a, path: out/text/a}]"))
		require.Equal(t, first, ids(), format)
		require.Equal(t, want[1].Text, p.trace(again, want[1].ID).Text)
	}
}

func TestARecipeThatWantsOnlyTextNeedsNoTokenizer(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.save("a.jsonl", `{"id": "me@nuruk.co.kr", "text": "Write to rain@weather.co.kr about it."}`)
	p.save("b.jsonl", `{"text": "Write to rain@weather.co.kr about it."}`+"\n"+`{"text": "Ice floats."}`)
	r, err := recipe.Parse(filepath.Join(p.dir, "recipe.yaml"),
		[]byte("name: test\ncurate: {pii: mask, dedup: exact}\ncorpora: [{name: a, path: a.jsonl}, {name: b, path: b.jsonl}]"))
	require.NoError(t, err)
	started, results := p.runRecipe(r)
	require.FileExists(t, filepath.Join(p.dir, "out/text/b/00000.jsonl.zst"))
	require.NoDirExists(t, filepath.Join(p.dir, "out/dataset"))
	require.NotContains(t, p.load("out/dataset-card.md"), "tokenizer")
	require.NotContains(t, fmt.Sprint(p.texts(results, "a")), "@")
	require.Equal(t, map[string]int64{"duplicate": 1}, results.Corpora["b"].Dropped)

	findings, err := p.Verify(t.Context(), started, results, lifecycle.VerifyOptions{Out: filepath.Join(p.dir, "out")})
	require.NoError(t, err)
	require.Empty(t, findings.Problems)

	_, err = recipe.Parse("recipe.yaml", []byte("name: a\ncorpora: [{name: a, path: a}]\ntrain: {model: qwen3-tiny, steps: 1}"))
	require.ErrorContains(t, err, "tokenizer: is required")
}

func TestATrialProjectsTheWholeRunAndNeverPassesForIt(t *testing.T) {
	t.Parallel()
	p, ctx := newProject(t), t.Context()
	p.save("own.txt", "Score it by its last word.")
	for file, rows := range slices.Collect(slices.Chunk(graded(2000), 500)) {
		p.write(fmt.Sprintf("web/%d.jsonl", file), rows)
	}
	given := p.parse("shard_size: 1000\ncorpora: [{name: a, path: web, select: {field: kind, in: x}, score: {prompt: own.txt, scale: [0, 10]}}]")
	whole, err := p.Resolve(ctx, given, true)
	require.NoError(t, err)
	trying := trial.Trial{Client: p.Client, Draw: ingest.Draw}
	spec, err := trying.Spec(ctx, given, whole, 200)
	require.NoError(t, err)
	tried, err := trying.Run(ctx, spec, unobserved{})
	require.NoError(t, err)
	require.Equal(t, []any{"test.trial-1", run.Succeeded, 200}, []any{tried.Run, tried.State, tried.Trial})
	require.Len(t, tried.Samples, 4)
	require.Len(t, p.llm.Chats(), 200)
	fromLastFile := slices.DeleteFunc(p.llm.Chats(), func(chat testbed.Chat) bool {
		n, _ := strconv.Atoi(strings.Fields(chat.Text)[1])
		return n < 1500
	})
	require.InDelta(t, 50, len(fromLastFile), 20, "the sample is from across the corpus")

	_, err = runstore.Latest(ctx, p.Store)
	require.ErrorIs(t, err, runstore.ErrNoRun)
	_, err = export.OpenOut(t.TempDir(), spec, "")
	require.ErrorContains(t, err, "is a trial")

	_, results := p.runRecipe(given)
	require.Len(t, p.llm.Chats(), 1000, "the whole run reuses the trial's replies")
	projected, packed := tried.Projection.Corpora[0], results.Corpora["a"]
	require.Equal(t, []any{int64(1000), map[string]int64{"select": 1000}}, []any{projected.Documents, projected.PassedOver})
	require.InEpsilon(t, packed.Tokens, projected.Tokens, 0.15)
	require.Equal(t, llm.Tokens{Prompt: 7000, Completion: 3000}, tried.Projection.LLM[0].Tokens)
	require.EqualValues(t, 2000, tried.Projection.LLM[0].Spent, "a trial spends the recipe's budget")
}
