package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFileOfTheUsersIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	p := newSmallProject(t)
	p.holdServers()
	p.run()
	p.write("b.jsonl", jsonl("또 다른 글", " "))
	p.edit("}]", "}, {name: b, path: b.jsonl}]")
	for _, path := range []string{"out/dropped/b.jsonl", "out/dataset/b/00000.bin", "out/dataset/blend.txt", "out/dataset-card.md"} {
		p.write(path, "mine")
		require.Contains(t, p.fails(2, "run", "recipe.yaml"), path)
		require.Equal(t, "mine", p.read(path))
		require.NoError(t, os.Remove(p.path(path)))
	}
	p.write("out/dataset/b/notes.txt", "mine")
	require.Equal(t, "test-2", p.run().Run, "no work started in between")
	require.Equal(t, "mine", p.read("out/dataset/b/notes.txt"))
}

func TestOneRunWritesToAFolderAtATime(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := stalling(t, release)
	p := newLLMProject(t, server)
	running := p.startUntilStalled(server)
	p.write("other.yaml", fmt.Sprintf("name: other\ntokenizer: %s\ncorpora: [{name: en, path: en.jsonl}]", smallTokenizer))
	require.Contains(t, p.fails(2, "run", "other.yaml"), "another nuruk is writing to out")
	close(release)
	p.wait(running, 0)
}

func TestAModelOutlivesRunsThatMakeNone(t *testing.T) {
	t.Parallel()
	p := newBriefTraining(t)
	p.holdServers()
	require.Empty(t, p.run().LeftBy)
	model, recipe := p.digests("out/model"), p.read("recipe.yaml")

	p.edit("train:", "#")
	require.Contains(t, p.says("run", "recipe.yaml"), "out/model/ is not this run's; it was left by test-1")
	require.Equal(t, model, p.digests("out/model"))

	p.write("recipe.yaml", recipe)
	p.write("a.jsonl", jsonl(numbered("새 데이터의 %d번째 글", 200)...))
	p.standIn("broken-python", "#!/bin/sh\necho \"ModuleNotFoundError: No module named 'torch'\"\nexit 1\n")
	p.env = append(p.env, "NURUK_PYTHON=broken-python")
	p.fails(1, "run", "recipe.yaml")
	require.Equal(t, model, p.digests("out/model"))
	require.Equal(t, []any{"test-3", map[string]string{"model": "test-1"}}, []any{p.summary().Run, p.summary().LeftBy})
}

func TestEveryPlaceSaysThatAnExportFailed(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := stalling(t, release)
	p := newLLMProject(t, server)
	dashboard := p.holdServers()
	running := p.startUntilStalled(server)
	p.write("out/dataset", "a file where a folder must be")
	close(release)
	require.Contains(t, p.wait(running, 1).stderr.String(), "run test-1 failed: export:")

	_, page := ask(t, "GET", dashboard+"/api/runs/test-1")
	_, list := ask(t, "GET", dashboard+"/api/runs")
	states := []string{
		p.summary().State, decode[summary](t, p.ok("status", "--json")).State, p.query("SELECT state FROM runs"),
		decode[struct{ State string }](t, page).State, decode[struct{ Runs []struct{ State string } }](t, list).Runs[0].State,
	}
	require.Equal(t, slices.Repeat([]string{"failed"}, 5), states)
}
