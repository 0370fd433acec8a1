package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/testbed"
)

// script translates lesson(n), but echoes lesson 9, and scores lesson n as n mod 6.
func script(chat testbed.Chat) testbed.Answer {
	var n int
	if _, err := fmt.Sscanf(chat.Text, "이것은 %d번째", &n); err == nil {
		return testbed.Answer{Content: fmt.Sprintf("이유.\n**Score: %d**", n%6)}
	}
	if _, err := fmt.Sscanf(chat.Text, lesson, &n); err != nil || n == 9 {
		return testbed.Answer{Content: "<translated>" + chat.Text + "</translated>"}
	}
	return testbed.Answer{Content: fmt.Sprintf("<translated>이것은 %d번째 수업이다.</translated>", n)}
}

const lesson = "This is lesson number %d."

func newLLMProject(t *testing.T, server *testbed.ScriptedLLM) *project {
	p := newProject(t)
	p.write("en.jsonl", jsonl(numbered(lesson, 12)...))
	p.recipe(`llm: {model: scripted, endpoints: [%s], concurrency: 1}
corpora:
  - {name: ko, path: en.jsonl, language: en, translate: {to: ko}, score: {rubric: edu, min: 3}}`, server.Endpoint)
	return p
}

// llmCalls is 12 translations, one more try at the echo, and 11 scores.
const llmCalls = 24

func TestNoReplyIsPaidForTwice(t *testing.T) {
	server := testbed.NewScriptedLLM(t, script)
	p := newLLMProject(t, server)
	p.env = append(p.env, "NURUK_LLM_API_KEY=sk-secret")
	ko := p.run().Corpora["ko"]
	require.Equal(t, []any{12, 5, map[string]int{"translate_echo": 1, "score": 6}}, []any{ko.Read, ko.Kept, ko.Dropped})
	require.Len(t, server.Chats(), llmCalls)
	require.Contains(t, p.read("out/dropped/ko.jsonl"), `"reply":"<translated>This is lesson number 9.</translated>"`)
	require.Equal(t, "0 2; 1 2; 2 2; 3 1; 4 2; 5 2", p.query("SELECT score, count() FROM scores GROUP BY score ORDER BY score"))
	require.Equal(t, "24 0", p.query("SELECT sum(llm_calls), (SELECT count() FROM events WHERE data LIKE '%%sk-secret%%') FROM stage_metrics"))
	require.Equal(t, "1 4", p.query("SELECT uniq(trace_id), uniq(service) FROM stage_metrics WHERE shard != ''"), "one trace follows the shard")

	p.write("en.jsonl", jsonl(fmt.Sprintf(lesson, 17))+p.read("en.jsonl"))
	require.Equal(t, 6, p.run().Corpora["ko"].Kept)
	require.Len(t, server.Chats(), llmCalls+2, "an edit pays for the new document alone")
	p.write("moved/renamed.jsonl", p.read("en.jsonl"))
	p.edit("en.jsonl", "moved/renamed.jsonl")
	p.run()
	require.Len(t, server.Chats(), llmCalls+2, "a new name pays for nothing")

	server.Close()
	p.edit("min: 3", "min: 5")
	p.edit("polyglot-ko", "gpt2")
	require.Equal(t, 3, p.run().Corpora["ko"].Kept, "a new threshold and tokenizer need no server")
}

func TestAnEmptyCorpusFailsTheRunUnlessOptional(t *testing.T) {
	server := testbed.NewScriptedLLM(t, func(testbed.Chat) testbed.Answer { return testbed.Answer{Content: "No."} })
	p := newLLMProject(t, server)
	p.edit("corpora:", "corpora:\n  - {name: en, path: en.jsonl}")
	require.Contains(t, p.fails(1, "run", "recipe.yaml"), "pack ko: none of its 12 documents was kept")
	p.edit("name: ko,", "name: ko, optional: true,")
	require.Contains(t, p.ok("run", "recipe.yaml"), "12 translate_form")
	require.Equal(t, "1 en/00000\n", p.read("out/dataset/blend.txt"))
}

func TestARunWaitsForServersAndRetriesFaults(t *testing.T) {
	var calls atomic.Int64
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		switch n := calls.Add(1); {
		case n <= 3:
			return testbed.Answer{Status: http.StatusServiceUnavailable, Body: "loading"}
		case n <= 6:
			return testbed.Answer{Body: "<html>"}
		}
		return script(chat)
	})
	p := newLLMProject(t, server)
	progress := p.wait(p.start("run", "recipe.yaml"), 0).stderr.String()
	require.Contains(t, progress, "waiting, for up to 30m0s more")
	require.Equal(t, 5, p.summary().Corpora["ko"].Kept)
	require.Equal(t, "translate 1 0", p.query("SELECT service, attempt, final FROM failures"))
}

// stalling answers five requests, and holds the sixth until it is released or dropped.
func stalling(t *testing.T, release <-chan struct{}) *testbed.ScriptedLLM {
	var calls atomic.Int64
	return testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		if calls.Add(1) == 6 {
			select {
			case <-release:
			case <-chat.Done:
			}
		}
		return script(chat)
	})
}

func (p *project) startUntilStalled(server *testbed.ScriptedLLM) *command {
	running := p.start("run", "recipe.yaml")
	p.waitFor("the sixth request", func() bool { return len(server.Chats()) == 6 })
	return running
}

func TestStatusAndQueryBesideARun(t *testing.T) {
	release := make(chan struct{})
	server := stalling(t, release)
	p := newLLMProject(t, server)
	running := p.startUntilStalled(server)
	require.Equal(t, "running", decode[summary](t, p.ok("status", "--json")).State)
	p.waitFor("the history", func() bool { return p.query("SELECT state FROM runs") == "unfinished" })
	close(release)
	require.NotContains(t, p.wait(running, 0).stderr.String(), "warning")
	require.Len(t, server.Chats(), llmCalls)
	require.Contains(t, p.ok("status", "test-1"), "Run test-1 succeeded")
	require.Equal(t, "0", p.query("SELECT count() FROM failures"))
}

func TestAStoppedRunLeavesNoProcessAndResumes(t *testing.T) {
	calm := newLLMProject(t, testbed.NewScriptedLLM(t, script))
	calm.run()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		server := stalling(t, nil)
		p := newLLMProject(t, server)
		running := p.startUntilStalled(server)
		p.signal(running, signal)
		if signal == syscall.SIGINT {
			require.True(t, strings.HasSuffix(p.wait(running, 1).stderr.String(), "the same command resumes\n"))
			require.Empty(t, p.processes())
			require.Equal(t, "interrupted", p.summary().State)
		} else {
			p.wait(running, -1)
			p.waitForNoProcess()
		}
		require.Equal(t, "interrupted", decode[summary](t, p.ok("status", "--json")).State)

		p.run()
		require.Equal(t, calm.digests("out/dataset"), p.digests("out/dataset"))
		if signal == syscall.SIGINT {
			require.Len(t, server.Chats(), llmCalls+1, "only the request in flight is repeated")
		}
	}
}

func TestAWiderSelectPaysOnlyForWhatItAdds(t *testing.T) {
	server := testbed.NewScriptedLLM(t, script)
	p := newLLMProject(t, server)
	p.edit("language: en,", "language: en, select: {fraction: 0.5},")
	require.Positive(t, p.run().Corpora["ko"].Dropped["select"])
	require.NotEmpty(t, server.Chats())
	p.edit("fraction: 0.5", "fraction: 1")
	require.Equal(t, 5, p.run().Corpora["ko"].Kept)
	require.Len(t, server.Chats(), llmCalls)
}
