package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func newShardedProject(t *testing.T) *project {
	p := newProject(t)
	p.write("a.jsonl", jsonl(append(numbered("여러 조각에 담긴 %d번째 글", 400), " ")...))
	p.recipe("shard_size: 500\ncorpora: [{name: a, path: a.jsonl}]")
	return p
}

const bucket = ".nuruk/s3/buckets/nuruk/"

// A moment is the count of files that nuruk has made, from its first lock to the dataset.
func TestKillingEverythingAtAnyMomentChangesNothing(t *testing.T) {
	t.Parallel()
	calm := newShardedProject(t)
	calm.run()
	made := func(p *project) int {
		return len(p.glob(".nuruk/*")) + len(p.glob(bucket+"blobs/*/*")) + len(p.glob(bucket+"runs/*/*")) + len(p.glob("out/*")) + len(p.glob("out/dataset/*/*"))
	}
	p, random := newShardedProject(t), rand.New(rand.NewPCG(*seed, 0))
	kills := 0
	step := 14
	if *long {
		step = 2
	}
	for ; len(p.glob("out/summary.json")) == 0; kills++ {
		moment, running := made(p)+1+random.IntN(2*step), p.start("run", "recipe.yaml")
		p.waitFor("the moment", func() bool { return made(p) >= moment || len(p.glob("out/summary.json")) > 0 })
		for process := range p.processes() { // which all descend from that command
			var pid int
			_, _ = fmt.Sscanf(process, "/proc/%d", &pid)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		_ = running.Wait()
		p.waitForNoProcess()
	}
	require.Greater(t, kills, 2)
	s := p.run()
	require.Equal(t, calm.summary().Corpora, s.Corpora)
	require.Equal(t, calm.digests("out/dataset"), p.digests("out/dataset"))
	require.Equal(t, "succeeded", p.query("SELECT state FROM runs WHERE run = '%s'", s.Run))
}

func TestTwoCommandsStartingAtOnceInOneHome(t *testing.T) {
	t.Parallel()
	p := newShardedProject(t)
	first, second := p.start("run", "recipe.yaml", "--json"), p.start("run", "recipe.yaml", "--json", "--out", "other")
	ids := []string{decode[summary](t, p.wait(first, 0).stdout.String()).Run, decode[summary](t, p.wait(second, 0).stdout.String()).Run}
	require.ElementsMatch(t, []string{"test-1", "test-2"}, ids)
	require.Equal(t, p.digests("out/dataset"), p.digests("other/dataset"))
	require.Equal(t, "succeeded; succeeded", p.query("SELECT state FROM runs"))
}

// damage changes, cuts short and deletes blobs in turn, and returns how many.
func (p *project) damage(which func(content string) bool) (n int) {
	for _, path := range p.glob(bucket + "blobs/*/*") {
		data, err := os.ReadFile(path)
		require.NoError(p.t, err)
		if !which(string(data)) {
			continue
		}
		switch data[len(data)/2]++; n % 3 {
		case 0:
			err = os.WriteFile(path, data, 0o600)
		case 1:
			err = os.Truncate(path, int64(len(data)/2))
		case 2:
			err = os.Remove(path)
		}
		require.NoError(p.t, err)
		n++
	}
	return n
}

func isShard(content string) bool { return strings.HasPrefix(content, "\x28\xb5\x2f\xfd") }

func notTheTokenizer(content string) bool { return content != string(testbed.Tokenizer()) }

func TestShardsDamagedBetweenStagesAreRebuilt(t *testing.T) {
	t.Parallel()
	calm, p := newShardedProject(t), newShardedProject(t)
	calm.run()
	p.serve("plan", "ingest", "pack", "recovery", "recorder")
	id := p.submit()
	p.waitFor("ingest", func() bool {
		return p.query("SELECT sum(read) FROM stage_metrics WHERE service = 'ingest'") == "401"
	})
	require.Greater(t, p.damage(isShard), 20)
	p.serve("tokenize")
	require.Equal(t, calm.digests("out/dataset"), p.exported(id))
	p.waitForHistory(id)
	require.Regexp(t, `retry +policy +blobs/\S+ is damaged, so its file is sent through again`, p.ok("report", "decisions"))
	require.Equal(t, "401", p.query("SELECT sum(read) FROM stage_metrics WHERE service = 'ingest'"))
}

func TestDamageToAFinishedRunIsFoundAndRepaired(t *testing.T) {
	t.Parallel()
	p := newShardedProject(t)
	p.run()
	want := p.digests("out/dataset")
	require.Contains(t, p.ok("verify", "--out", "out"), "account for 401 documents")

	p.damage(notTheTokenizer)
	require.Contains(t, p.wait(p.start("verify", "--no-repair"), 1).stdout.String(), "problem: a: the list of pieces is missing or fails its checksum")
	p.write("out/dataset/a/00000.bin", "x"+p.read("out/dataset/a/00000.bin")[1:])
	repaired := decode[struct{ Problems, Repaired []string }](t, p.ok("verify", "test-1", "--out", "out", "--json"))
	require.Empty(t, repaired.Problems)
	require.Contains(t, repaired.Repaired, "out/dataset/a/00000.bin is missing or differs")
	require.Equal(t, want, p.digests("out/dataset"))

	// Only reading shows damage that leaves the size as it was.
	first := true
	require.Equal(t, 1, p.damage(func(content string) (is bool) {
		is = first && strings.HasPrefix(content, "MMIDIDX")
		first = first && !is
		return is
	}))
	require.NoError(t, os.RemoveAll(p.path("out")))
	require.Contains(t, p.wait(p.start("run", "recipe.yaml"), 0).stderr.String(), "an artifact is damaged")
	require.Equal(t, want, p.digests("out/dataset"))
}

// The home is a real file system of 50 MB, in a mount namespace of its own.
func TestAFullDiskFailsTheRunAndLosesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	if out, err := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", p.dir).CombinedOutput(); err != nil {
		testbed.Missing(t, "needs unshare and user namespaces: %s", out)
	}
	p.write("a.jsonl", jsonl(numbered(strings.Repeat("1 2 3 4 5 6 7 8 ", 1000)+"%d", 3000)...))
	p.recipe("shard_size: 2M\ncorpora: [{name: a, path: a.jsonl}]")
	script := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-ec", `
		mkdir .nuruk && mount -t tmpfs -o size=50m none .nuruk
		"$0" run recipe.yaml 2>full.log && exit 9
		mount -o remount,size=1g .nuruk
		"$0" run recipe.yaml
		"$0" verify --no-repair --out out
		"$0" query "SELECT countIf(reused) > 0 FROM stage_metrics WHERE run = 'test-2' AND service = 'tokenize'" >reused`, p.binary)
	script.Dir, script.Env = p.dir, p.env
	out, err := script.CombinedOutput()
	require.NoError(t, err, "%s\n%s", p.read("full.log"), out)
	require.Regexp(t, "(?i)nuruk: run test-1 failed: .*(disk is full|no space)", p.read("full.log"))
	require.Equal(t, []any{3000, "1\n"}, []any{p.summary().Corpora["a"].Kept, p.read("reused")})
}

func TestARunWithEmptyRecordsIsReportedAndRepairedAlone(t *testing.T) {
	t.Parallel()
	p := newSmallProject(t)
	p.holdServers()
	p.run()
	want := p.ok("export", "--json")
	p.write("a.jsonl", jsonl("다른 글"))
	p.run()
	p.run()
	started := p.glob(bucket + "started/*")
	require.NoError(t, os.Truncate(started[2], 0))
	for _, record := range []string{"test-1/outcome", "test-1/blend", "test-1/packed/a", "test-2/spec"} {
		require.NoError(t, os.Truncate(p.path(bucket+"runs/"+record+".json"), 0))
	}

	_, stop := p.up()
	stop()
	require.Contains(t, p.fails(1, "cancel"), "no run is active")
	require.Contains(t, p.ok("verify"), "Run test-3")
	p.age()
	require.Regexp(t, "(?s)test-2 is damaged.*test-1 is damaged", p.says("gc"))
	damaged := decode[summary](t, p.ok("status", "test-1", "--json"))
	require.Equal(t, "damaged", damaged.State)
	require.Contains(t, damaged.Error, "nuruk verify test-1 repairs it")
	require.Contains(t, p.fails(1, "export", "test-1"), "is damaged")
	require.Contains(t, p.fails(1, "status", "test-2"), "is damaged")

	p.fails(1, "verify", "test-1", "--no-repair")
	require.Contains(t, p.ok("verify", "test-1"), "repaired: the record runs/test-1/outcome.json")
	require.Equal(t, want, p.ok("export", "test-1", "--json"))
	require.Equal(t, "test-4", p.run().Run)
}
