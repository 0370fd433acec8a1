package program

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/recipe"
	"nuruk/schemas/shard"
)

// through passes documents through a Python script.
func through(t *testing.T, script string, docs []shard.Document, timeout time.Duration) ([]shard.Verdict, error) {
	args := []string{"python3", "-c", "import json, os, subprocess, sys, time\n" + script}
	return program{command: command{Args: args}, limits: limits{recipe.Duration(timeout)}}.Process(t.Context(), docs)
}

func documents(n, size int) (docs []shard.Document) {
	for i := range n {
		docs = append(docs, shard.Document{Ref: shard.Ref{Source: "a.jsonl", Record: int64(i + 1)}, Text: strings.Repeat("가\u2028", size)})
	}
	return docs
}

func TestAProgramMayAnswerWheneverItLikes(t *testing.T) {
	docs := documents(2000, 500) // far more than a pipe holds
	for name, script := range map[string]string{
		"at once":        "for line in sys.stdin: print(line, end='', flush=True)",
		"at the end":     "for line in sys.stdin.read().splitlines(): print(line)",
		"unread":         "print('{}\\r\\n' * 1999 + '{}', end='')",
		"with much said": "for line in sys.stdin: print(line, file=sys.stderr); print('{}')",
	} {
		verdicts, err := through(t, script, docs, time.Minute)
		require.NoError(t, err, name)
		require.Equal(t, docs, shard.PartitionOf(verdicts).Kept, name)
	}
}

func TestAFaultIsNamedWithItsPlaceAndStandardError(t *testing.T) {
	const before = "print('{}', flush=True); print('oh no', file=sys.stderr, flush=True)\n"
	for script, want := range map[string]string{
		"sys.exit(3)": "exit status 3 at a.jsonl:2",
		"print('{\"te', end='', flush=True); os.kill(os.getpid(), 9)": "signal: killed at a.jsonl:2",
		"":                              "too few lines, and ended at a.jsonl:2",
		"print('loading'); print('{}')": `wrote "loading", which is no answer`,
		"print('null')":                 "{} keeps a document), at a.jsonl:2",
		`print('{"dorp": "x"}')`:        `unknown object member name "dorp"`,
		`print('{"score": NaN}')`:       "which is no answer",
		`print('{"drop": true}')`:       "which is no answer",
		`print('{"id": "other"}')`:      `the next document's id is "a.jsonl:2"`,
		"print('{}\\n{}\\n{}')":         "a line too many",
		"print('{}\\n{}'); sys.exit(1)": "exit status 1 after it had answered all 3 documents",
	} {
		_, err := through(t, before+script, documents(3, 1), time.Minute)
		require.ErrorContains(t, err, want, script)
		require.ErrorContains(t, err, "its standard error: oh no", script)
	}
	_, err := program{command: command{Args: []string{"no-such-program"}}, limits: limits{recipe.Duration(time.Minute)}}.
		Process(t.Context(), documents(1, 1))
	require.ErrorContains(t, err, "not found")
}

func TestNoProcessIsLeftBehind(t *testing.T) {
	for ending, want := range map[string]string{"echo {}": "", "exit 1": "exit status 1", "wait": "for its timeout of 1s, at a.jsonl:1"} {
		file := filepath.Join(t.TempDir(), "pid")
		args := []string{"sh", "-c", `sleep 600 & echo $! "$PWD" >"$0"; ` + ending, file}
		timeout := time.Minute
		if ending == "wait" {
			timeout = time.Second
		}
		_, err := program{command: command{Args: args}, limits: limits{recipe.Duration(timeout)}}.Process(t.Context(), documents(1, 1))
		if want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
		written, err := os.ReadFile(file)
		require.NoError(t, err)
		pid, dir, _ := strings.Cut(strings.TrimSpace(string(written)), " ")
		require.NoDirExists(t, dir)
		require.Eventually(t, func() bool {
			command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			return len(command) == 0
		}, time.Minute, 10*time.Millisecond, ending)
	}
}

func TestAProgramGetsNoSecret(t *testing.T) {
	for _, variable := range []string{"NURUK_S3_URL", "NURUK_LLM_API_KEY", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "ANY_NAME", "https_proxy"} {
		t.Setenv(variable, "planted")
	}
	verdicts, err := through(t, "print(json.dumps({'text': str(os.environ)}))", documents(1, 1), time.Minute)
	require.NoError(t, err)
	require.Contains(t, verdicts[0].Keep.Text, "PATH")
	require.NotContains(t, verdicts[0].Keep.Text, "planted")
}

func TestAnswers(t *testing.T) {
	doc := shard.Document{Ref: shard.Ref{ID: "a", Metadata: shard.Metadata{"old": []byte("1"), "url": []byte(`"u"`)}}, Text: "글"}
	v, err := verdictOf(doc, []byte(`{"text": "\u1100\u1161\r\n", "score": -1.5, "metadata": {"old": null, "new": [1]}}`))
	require.NoError(t, err)
	require.Equal(t, []any{"가\n", -1.5, shard.Metadata{"new": []byte("[1]"), "url": []byte(`"u"`)}}, []any{v.Keep.Text, *v.Score.Score, v.Keep.Metadata})

	for line, want := range map[string]string{
		`{"drop": "too short"}`: "too short", `{"drop": "광고"}`: "광고", `{"drop": "c4_rule"}`: "c4_rule", `{"text": " "}`: "empty",
		`{"drop": "not_data"}`: "program", `{"drop": "has 37 words"}`: "program", `{"drop": "<b>"}`: "program",
	} {
		v, err := verdictOf(doc, []byte(line))
		require.NoError(t, err)
		require.Equal(t, want, v.Drop.Reason, line)
	}
}
