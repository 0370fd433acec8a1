package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

type swept struct {
	Kept           []string `json:"kept_runs"`
	Removed        []string `json:"removed_runs"`
	Objects, Bytes int
}

func (p *project) gc(args ...string) swept {
	p.t.Helper()
	return decode[swept](p.t, p.ok(append([]string{"gc", "--json"}, args...)...))
}

// age makes all that is in the store a day old, and returns how much that is.
func (p *project) age() (objects int) {
	require.NoError(p.t, filepath.WalkDir(p.path(bucket), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		objects++
		return os.Chtimes(path, time.Time{}, time.Now().Add(-24*time.Hour))
	}))
	return objects
}

func TestGCKeepsWhatIsNeededOrPaidFor(t *testing.T) {
	t.Parallel()
	server := testbed.NewScriptedLLM(t, script)
	p := newLLMProject(t, server)
	original := p.read("en.jsonl")
	p.run()
	p.edit("path: en.jsonl", "path: other.jsonl")
	p.write("other.jsonl", jsonl(fmt.Sprintf(lesson, 17)))
	p.run()
	p.run()
	calls := len(server.Chats())
	require.Empty(t, p.gc("--dry-run", "--keep=3").Removed)

	before := p.age()
	would := p.gc("--dry-run")
	require.Equal(t, before, p.age())
	require.Equal(t, swept{[]string{"test-3"}, []string{"test-2", "test-1"}, would.Objects, would.Bytes}, p.gc())
	require.Equal(t, before-would.Objects, p.age())
	require.Zero(t, p.gc().Objects)
	require.Contains(t, p.fails(2, "status", "test-1"), "no such run")
	p.ok("verify", "--no-repair")
	require.Contains(t, p.ok("sample"), "17번째")
	require.Empty(t, p.computed(p.run()))

	back := func(from, to string) {
		p.edit("path: "+from, "path: "+to)
		p.run()
	}
	back("other.jsonl", "en.jsonl")
	require.Len(t, server.Chats(), calls, "LLM results are spared")
	p.age()
	p.gc("--llm")
	p.edit("min: 3", "min: 2")
	p.write("en.jsonl", original+jsonl(fmt.Sprintf(lesson, 23)))
	p.run()
	require.Len(t, server.Chats(), calls+2, "the kept run's replies are spared even so")
	back("en.jsonl", "other.jsonl")
	require.Len(t, server.Chats(), calls+4, "the others are not")
}

func TestGCSparesWhatARunHasTakenUp(t *testing.T) {
	t.Parallel()
	p := newShardedProject(t)
	p.run()
	want, original := p.digests("out/dataset"), p.read("a.jsonl")
	p.write("a.jsonl", jsonl("이제 앞의 것은 모두 쓰레기다"))
	p.run()
	p.age()

	// The next run finds the old ids, and they wait in a queue, where no record lists them.
	p.write("a.jsonl", original)
	p.serve("plan", "ingest", "tokenize", "recorder")
	id := p.submit()
	p.waitFor("tokenize", func() bool {
		return p.query("SELECT sum(read) FROM stage_metrics WHERE run = '%s' AND service = 'tokenize' AND reused", id) == "400"
	})
	require.Equal(t, []string{"test-1"}, p.gc().Removed)
	p.serve("pack")
	require.Equal(t, want, p.exported(id))
}

func TestGCLeavesEachRunWholeOrGone(t *testing.T) {
	t.Parallel()
	p := newLLMProject(t, testbed.NewScriptedLLM(t, script))
	dashboard := p.holdServers()
	p.run()
	reused := p.run()
	answers := func() []string {
		_, page := ask(t, "GET", dashboard+"/api/runs/test-2")
		return []string{page, p.ok("status", "--json"), p.ok("report", "funnel"), p.ok("report", "scores"), p.ok("sample"), p.ok("trace", "--doc", "en.jsonl:10")}
	}
	before := answers()
	p.age()
	p.gc()
	require.Equal(t, before, answers())
	require.Contains(t, p.fails(2, "status", "test-1"), "no such run", "the run that built the corpus is not left without its funnel")
	_, page := ask(t, "GET", dashboard+"/api/runs/test-1")
	require.Equal(t, reused.Corpora["ko"].Read, decode[struct{ Corpora []struct{ Read int } }](t, page).Corpora[0].Read)
}

func TestGCSparesARunThatIsStillWritingItsResults(t *testing.T) {
	t.Parallel()
	p := newShardedProject(t)
	running := p.start("run", "recipe.yaml")
	p.waitFor("the export", func() bool { return strings.Contains(running.stderr.String(), "writing the results") })
	p.signal(running, syscall.SIGSTOP)
	p.write("a.jsonl", jsonl("나중에 돌린 글"))
	p.ok("run", "recipe.yaml", "--out", "later")
	p.age()
	removed := p.gc("--grace", "0s").Removed
	p.signal(running, syscall.SIGCONT)
	require.Empty(t, removed)
	p.wait(running, 0)
	require.Equal(t, 400, p.summary().Corpora["a"].Kept)
	p.ok("verify", "test-1", "--no-repair", "--out", "out")
}
