package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/loopback"
	"nuruk/pipeline/testbed"
)

// serve starts one of Debian's Prometheus programs on loopback, and returns its address.
func serve(t *testing.T, program string, args ...string) string {
	if _, err := exec.LookPath(program); err != nil {
		testbed.Missing(t, "needs the package %s", program)
	}
	address, err := loopback.FreeAddress(t.Context())
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, program, append(args, "--web.listen-address="+address)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait()
	})
	return address
}

// scriptedGPU stands in for dcgm-exporter.
func scriptedGPU(t *testing.T) (address string, xid, scrapes *atomic.Int64) {
	xid, scrapes = new(atomic.Int64), new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "# TYPE DCGM_FI_DEV_XID_ERRORS gauge\nDCGM_FI_DEV_XID_ERRORS{gpu=\"0\"} %d\n", xid.Load())
		scrapes.Add(1)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), xid, scrapes
}

func TestAWarningBringsAnEarlyCheckpoint(t *testing.T) {
	t.Parallel()
	exporter := serve(t, "prometheus-node-exporter")
	gpu, xid, scrapes := scriptedGPU(t)
	cluster := testbed.StartSlurm(t)
	p := newSlurmProject(t, cluster, "steps: 100000, executor: slurm")
	p.edit("checkpoint_every: 1000", "checkpoint_every: 100000")
	running := p.start("run", "recipe.yaml")
	watching := p.start("monitor", "--interval", "1s", "--retention", "48h", "n1=http://"+exporter+"/metrics", "n1=http://"+gpu, "http://127.0.0.1:1")
	p.waitFor("steps and scrapes", func() bool { return p.trainedSteps() > 0 && scrapes.Load() > 1 })

	xid.Store(119)
	p.waitFor("a checkpoint", func() bool { return len(p.glob(".nuruk/work/trainings/*/checkpoints/step-*")) == 1 })
	require.Equal(t, []string{"RUNNING"}, cluster.Jobs())
	p.waitFor("the real exporter's counter to grow", func() bool {
		return p.query("SELECT max(value) > min(value) FROM metrics WHERE metric = 'node_intr_total' AND node = 'n1'") == "1"
	})
	p.signal(watching, syscall.SIGINT)
	require.Contains(t, p.wait(watching, 0).stderr.String(), "cannot scrape 127.0.0.1")
	require.Equal(t, "n1 ['a fatal Xid']", p.query("SELECT node, signals FROM warnings"))
	require.Equal(t, "48", p.query("SELECT DISTINCT round((expires - time) / 3600) FROM metric_log"))

	t.Log("the job moves when a person excludes its node")
	p.ok("nodes", "exclude", "n1")
	p.waitForJobs(cluster, "COMPLETED", "RUNNING")
	require.Equal(t, "n2", cluster.Do("squeue", "--noheader", "--format=%N"))
	p.ok("cancel")
	p.wait(running, 1)
}

func TestBackfillFromPrometheus(t *testing.T) {
	t.Parallel()
	p, start := newProject(t), time.Now()
	gpu, xid, scrapes := scriptedGPU(t)
	p.write("prometheus.yml", fmt.Sprintf("scrape_configs: [{job_name: all, scrape_interval: 1s, static_configs: [{targets: [%q, %q]}]}]", serve(t, "prometheus-node-exporter"), gpu))
	url := "http://" + serve(t, "prometheus", "--config.file="+p.path("prometheus.yml"), "--storage.tsdb.path="+t.TempDir())
	p.waitFor("scrapes", func() bool { return scrapes.Load() >= 2 })
	xid.Store(79)
	after := scrapes.Load()
	p.waitFor("more scrapes", func() bool { return scrapes.Load() >= after+3 })

	args := []string{"monitor", "backfill", url, "--interval", "1s", "--from", start.Add(-2 * time.Minute).Format(time.RFC3339), "--to", time.Now().Add(-time.Second).Format(time.RFC3339Nano)}
	require.Contains(t, p.ok(args...), "127.0.0.1 a fatal Xid")
	const counts = "SELECT count(), (SELECT count() FROM warnings WHERE backfilled) FROM metrics WHERE metric = 'node_intr_total'"
	once := p.query(counts)
	require.Regexp(t, `^[1-9]\d* 1$`, once)
	p.ok(args...)
	require.Equal(t, once, p.query(counts), "a second backfill counts nothing twice")
	require.Contains(t, p.fails(1, append(args, "--node-label", "none")...), "has nothing")
}
