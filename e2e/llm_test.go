package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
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

// llmCalls is 12 translations, two more tries at the echo, and 11 scores.
const llmCalls = 25

func TestNoReplyIsPaidForTwice(t *testing.T) {
	server := testbed.NewScriptedLLM(t, script)
	p := newLLMProject(t, server)
	p.env = append(p.env, "NURUK_LLM_API_KEY=sk-secret")
	ko := p.run().Corpora["ko"]
	require.Equal(t, []any{12, 5, map[string]int{"translate_echo": 1, "score": 6}}, []any{ko.Read, ko.Kept, ko.Dropped})
	require.Len(t, server.Chats(), llmCalls)
	require.Contains(t, p.read("out/dropped/ko.jsonl"), `"reply":"<translated>This is lesson number 9.</translated>"`)
	require.Equal(t, "0 2; 1 2; 2 2; 3 1; 4 2; 5 2", p.query("SELECT score, count() FROM scores GROUP BY score ORDER BY score"))
	require.Equal(t, "25 0", p.query("SELECT sum(llm_calls), (SELECT count() FROM events WHERE data LIKE '%%sk-secret%%') FROM stage_metrics"))
	require.Equal(t, "1 4", p.query("SELECT uniq(trace_id), uniq(service) FROM stage_metrics WHERE service != 'ingest'"), "one trace follows the shard")

	p.write("en.jsonl", jsonl(fmt.Sprintf(lesson, 17))+p.read("en.jsonl"))
	require.Equal(t, 6, p.run().Corpora["ko"].Kept)
	require.Len(t, server.Chats(), llmCalls+2, "an edit pays for the new document alone")
	p.write("moved/renamed.jsonl", p.read("en.jsonl"))
	p.edit("en.jsonl", "moved/renamed.jsonl")
	p.run()
	require.Len(t, server.Chats(), llmCalls+2, "a new name pays for nothing")

	p.edit("corpora:", "shard_size: 100\ncorpora:")
	require.Equal(t, 6, p.run().Corpora["ko"].Kept)
	require.Len(t, server.Chats(), llmCalls+2, "nor do other shards")

	server.Close()
	p.edit("min: 3", "min: 5")
	p.edit("language: en,", "language: en, weight: 2,")
	p.write("other.json", strings.Replace(string(testbed.Tokenizer()), "<|sep|>", "<|pad|>", 2))
	p.edit(smallTokenizer, "other.json")
	require.Equal(t, 3, p.run().Corpora["ko"].Kept, "a new threshold, weight and tokenizer need no server")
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

func TestANewPromptOrModelRedoesOnlyItsStage(t *testing.T) {
	translator, judge := testbed.NewScriptedLLM(t, script), testbed.NewScriptedLLM(t, script)
	p := newLLMProject(t, translator)
	p.edit("min: 3", fmt.Sprintf("min: 3, llm: {model: judge, endpoints: %s, api_key_env: JUDGE_KEY}", judge.Endpoint))
	p.env = append(p.env, "JUDGE_KEY=sk-judge")
	p.run()
	p.edit("model: judge", "model: another")
	p.run()
	p.write("mine.txt", "Judge it.")
	p.edit("rubric: edu", "prompt: mine.txt")
	require.Contains(t, p.fails(2, "check", "recipe.yaml"), `mine.txt never mentions "Score"`)
	p.write("mine.txt", "Judge it, and end with Score: N.")
	p.run()
	require.Len(t, translator.Chats(), 14)
	require.Len(t, judge.Chats(), 3*11)
	last := judge.Chats()[32]
	require.Equal(t, []string{p.read("mine.txt"), "Bearer sk-judge", ""}, []string{last.Instructions, last.Header.Get("Authorization"), translator.Chats()[0].Header.Get("Authorization")})
}

func TestABudgetStopsTheRunAndWastesNothing(t *testing.T) {
	server := testbed.NewScriptedLLM(t, script)
	p := newLLMProject(t, server)
	p.edit("concurrency: 1", "concurrency: 1, budget: 100")
	plan := p.ok("check", "recipe.yaml")
	require.Regexp(t, `ko +translate +12 `, plan)
	require.Contains(t, plan, "would pass it, and the run would stop there")
	for range 2 {
		require.Contains(t, p.fails(1, "run", "recipe.yaml"), "the token budget is spent: 100 for scripted")
		require.Len(t, server.Chats(), 10, "each takes ten tokens")
	}
	p.edit("budget: 100", "budget: 1K")
	require.Equal(t, 5, p.run().Corpora["ko"].Kept)
	require.Len(t, server.Chats(), llmCalls)
	require.NotContains(t, p.ok("check", "recipe.yaml"), "Estimated work")
}

func TestACorpusWhoseRepliesFailIsStoppedEarly(t *testing.T) {
	server := testbed.NewScriptedLLM(t, func(testbed.Chat) testbed.Answer { return testbed.Answer{Content: "No."} })
	p := newLLMProject(t, server)
	p.write("en.jsonl", jsonl(numbered(lesson, 5000)...))
	p.edit("corpora:", "shard_size: 20K\ncorpora:\n  - {name: en, path: en.jsonl}")
	require.Contains(t, p.fails(1, "run", "recipe.yaml"), "translate stopped it early: more than max_failed (0.5) of 100 documents in a row failed, most often as translate_form")
	p.edit("name: ko,", "name: ko, optional: true,")
	ko := p.run().Corpora["ko"]
	require.Equal(t, []int{5000, 0, 5000}, []int{ko.Read, ko.Kept, ko.Dropped["stopped"] + ko.Dropped["translate_form"]})
	require.Less(t, len(server.Chats()), 1000)
	require.Equal(t, "1 en/00000\n", p.read("out/dataset/blend.txt"))
}
