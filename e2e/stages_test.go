package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func newExampleProject(t *testing.T) *project {
	p := newProject(t)
	require.NoError(t, os.CopyFS(p.dir, os.DirFS("../examples")))
	p.holdServers()
	return p
}

func TestTheExampleOfAProgram(t *testing.T) {
	t.Parallel()
	p := newExampleProject(t)
	require.Contains(t, p.ok("check", "program/recipe.yaml"), "no tokenizer")
	require.Contains(t, p.ok("run", "program/recipe.yaml"), "The text is in out/text/")
	require.Positive(t, p.summary().Corpora["korean"].Dropped["program"])
	require.Contains(t, p.ok("report", "scores"), "keep 0.8 ends among these")

	p.ok("export", "--text", "parquet")
	require.Equal(t, []string{p.path("out/text/korean/00000.parquet")}, p.glob("out/text/*/*"))
	require.Contains(t, p.ok("inspect", "out/text/korean"), "parquet")
	p.ok("verify", "--out", "out")
	require.Contains(t, p.read("out/dataset-card.md"), "The best 80.0% of the text is kept.")

	p.write("program/unwanted.txt", "누룩\n")
	p.ok("run", "program/recipe.yaml")
	require.Positive(t, p.summary().Corpora["korean"].Dropped["unwanted"])
}

// The judge is scripted, and the documents are generated from model-written phrases.
func TestTheExampleOfADistilledJudge(t *testing.T) {
	t.Parallel()
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		return testbed.Answer{Content: fmt.Sprint("Score: ", 2*strings.Count(chat.Text, "까닭"))}
	})
	p, random := newExampleProject(t), rand.New(rand.NewPCG(1, 1))
	texts := make([]string, 4000)
	for i := range texts {
		for range 5 {
			texts[i] += fmt.Sprintf([]string{"그 까닭은 %x에 있다. ", "오늘만 %x를 싸게 판다. "}[random.IntN(2)], random.Uint64())
		}
	}
	p.write("distilled-judge/web/a.jsonl", jsonl(texts...))
	p.write("distilled-judge/endpoints.txt", server.Endpoint)
	const recipe = "distilled-judge/recipe.yaml"
	require.Regexp(t, `web +score +2,000 `, p.ok("check", recipe))

	tried := p.ok("run", recipe, "--trial", "100")
	for _, want := range []string{"It is a trial", "understates duplicates", "Judge: Score:", "Projected work for Qwen"} {
		require.Contains(t, tried, want)
	}
	require.Regexp(t, `web +score +2,000 `, tried)
	require.NoDirExists(t, p.path("out"))
	require.Contains(t, p.fails(2, "export", "distilled-judge.trial-1"), "is a trial")

	require.Contains(t, p.ok("run", recipe), "A student learned from 2,000 labels, and scored 2,000 documents.")
	require.Len(t, server.Chats(), 2000, "the trial's replies are among them")
	require.InDelta(t, 1200, p.summary().Corpora["web"].Kept, 50)
	require.Contains(t, p.ok("report", "scores"), "its precision is")
	require.Contains(t, p.read("out/dataset-card.md"), "rank correlation")
	require.Equal(t, "false 2000; true 2000",
		p.query("SELECT by_student, count() FROM scores WHERE run = 'distilled-judge-1' GROUP BY by_student ORDER BY by_student"))
}

func TestAKilledWorkerLeavesNoProgramBehind(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("a.jsonl", jsonl("누룩"))
	p.recipe(`corpora: [{name: a, path: a.jsonl, stages: [{program: {command: [sh, -c, 'sleep 600 & echo $! "$PWD" >"$0"; wait', %q]}}]}]`,
		p.path("started"))
	running := p.start("run", "recipe.yaml")
	p.waitFor("the program", func() bool { return len(p.glob("started")) > 0 && strings.HasSuffix(p.read("started"), "\n") })
	p.signal(running, syscall.SIGKILL)
	p.wait(running, -1)
	pid, dir, _ := strings.Cut(strings.TrimSpace(p.read("started")), " ")
	p.waitFor("its child to end", func() bool {
		command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		return len(command) == 0
	})
	require.NoDirExists(t, dir)
}
