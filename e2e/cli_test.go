package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func TestBadInputIsRefusedBeforeWorkStarts(t *testing.T) {
	p := newProject(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	p.write("a.jsonl", jsonl("글"))
	p.write("other.jsonl", `{"question": "물음", "answer": "답"}`)
	p.write("unigram.json", `{"model": {"type": "Unigram", "vocab": []}}`)
	for _, c := range []struct{ old, replacement, want string }{
		{"corpora:", "corpra:", `recipe.yaml:3: corpra: unknown key; the nearest valid one is "corpora"`},
		{"a.jsonl", "missing/*.jsonl", "recipe.yaml:4: corpora[0].path: no file at " + p.path("missing/*.jsonl")},
		{"a.jsonl", "other.jsonl", `other.jsonl: it is not clear which field holds the text; set text to one or more of: question, answer`},
		{smallTokenizer, "unigram.json", "recipe.yaml:2: tokenizer: unigram.json: model Unigram is not supported"},
		{smallTokenizer, "tokenizers/missing.json", "recipe.yaml:2: tokenizer: no file at"},
		{"#", "eod: <end>", `recipe.yaml:5: eod: "<end>" is not one of the tokenizer's added tokens`},
		{"}\n#", ", score: {rubric: news}}\nllm: {model: m, endpoints: [" + closed.URL + "/v1]}", "recipe.yaml:5: llm.endpoints[0]: " + closed.URL + "/v1 is unreachable"},
		{"#", "train: {model: qwen3-tiny, steps: 1, micro_batch: 4, global_batch: 6}", "recipe.yaml:5: train.global_batch: 6 is not a multiple of micro_batch 4; use 4 or 8"},
		{"#", "train: {model: {preset: qwen3-tiny, vocab_size: 100}, steps: 1}", "train.model.vocab_size: 100 is less than the tokenizer's 1002 ids"},
		{"#", "train: {model: qwen3-tiny, steps: 1, env: {HF_TOKEN: x}}", "train.env.HF_TOKEN: would be stored"},
		{"#", "train: {model: qwen3-tiny, steps: 1}\neval: {tasks: [t], include: nowhere}", "recipe.yaml:6: eval.include: cannot read the folder"},
	} {
		p.recipe("corpora:\n  - {name: a, path: a.jsonl}\n#")
		p.edit(c.old, c.replacement)
		for _, command := range []string{"check", "run"} {
			require.Contains(t, p.fails(2, command, "recipe.yaml"), c.want)
		}
	}
	require.NoDirExists(t, p.path("out"))
	require.Contains(t, p.fails(1, "status"), "none has started")
	require.Contains(t, p.fails(2, "run", "nothing.yaml"), "nothing.yaml: no such file")
	require.Contains(t, p.fails(2, "frobnicate"), "see nuruk --help")
}

func TestInitWritesTheQuickStartAndOverwritesNothing(t *testing.T) {
	p := newProject(t)
	p.ok("init", "starter")
	example, err := os.ReadFile("../examples/quickstart/recipe.yaml")
	require.NoError(t, err)
	require.Equal(t, string(example), p.read("starter/recipe.yaml"))

	p.write("recipe.yaml", "mine")
	require.Contains(t, p.fails(2, "init"), "recipe.yaml exists")
	require.NoDirExists(t, p.path("data"))
}

func newSmallProject(t *testing.T) *project {
	p := newProject(t)
	p.write("a.jsonl", jsonl("글"))
	p.recipe("corpora: [{name: a, path: a.jsonl}]")
	return p
}

func TestOutsideServersReplaceTheEmbeddedOnes(t *testing.T) {
	outside := testbed.Start(t)
	p := newSmallProject(t)
	var spans buffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&spans, r.Body) }))
	defer collector.Close()
	p.env = append(p.env, "NURUK_NATS_URL="+outside.NATS, "NURUK_CLICKHOUSE_URL="+outside.ClickHouse+"_other",
		"NURUK_S3_URL="+strings.Replace(outside.S3, "/nuruk?", "/team/artifacts?", 1), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	p.run()
	require.Equal(t, "nuruk_other succeeded", p.query("SELECT currentDatabase(), state FROM runs"))
	require.NoDirExists(t, p.path(".nuruk"))
	require.DirExists(t, outside.Home+"/s3/buckets/team/artifacts/blobs")
	require.Contains(t, spans.String(), "shard.tokenize")
}

func TestWorkGoesOnWhileTheHistoryIsDown(t *testing.T) {
	p := newSmallProject(t)
	down := httptest.NewServer(nil)
	down.Close()
	healthy := p.env
	p.env = append(p.env, "NURUK_CLICKHOUSE_URL="+strings.Replace(down.URL, "//", "//user:secret@", 1))
	progress := p.wait(p.start("run", "recipe.yaml"), 0).stderr.String()
	require.Contains(t, progress, "the history is behind")
	require.NotContains(t, progress, "secret")
	require.Contains(t, p.ok("status"), "succeeded")

	p.env = healthy
	p.run()
	require.Equal(t, "test-1 succeeded; test-2 succeeded", p.query("SELECT run, state FROM runs ORDER BY run"))
	require.JSONEq(t, `[{"n": 2}]`, p.ok("query", "--json", "SELECT count() AS n FROM runs"))
}

func TestARunEndsIfItsServersDie(t *testing.T) {
	server := stalling(t, nil)
	p := newLLMProject(t, server)
	running := p.startUntilStalled(server)
	require.NoError(t, syscall.Kill(decode[struct{ PID int }](t, p.read(".nuruk/servers.json")).PID, syscall.SIGKILL))
	require.Contains(t, p.wait(running, 1).stderr.String(), "the embedded servers have stopped")
	require.Equal(t, 5, p.run().Corpora["ko"].Kept)
}

func TestProgressIsBarsOnATerminalAndLinesElsewhere(t *testing.T) {
	release := make(chan struct{})
	p := newLLMProject(t, stalling(t, release))
	running := p.command("run", "recipe.yaml")
	running.Env = append(running.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(running.Cmd, &pty.Winsize{Rows: 40, Cols: 100})
	require.NoError(t, err)
	defer terminal.Close()
	go func() { _, _ = io.Copy(&running.stdout, terminal) }()
	p.waitFor("a full bar", func() bool { return strings.Contains(running.stdout.String(), "█ 1/1 files") })
	close(release)
	p.wait(running, 0)

	plain := p.wait(p.start("run", "recipe.yaml"), 0).stderr.String()
	require.Contains(t, plain, "ko: 5 of 12 documents kept")
	require.NotContains(t, plain, "\x1b")
}
