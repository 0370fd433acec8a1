package e2e

import (
	_ "embed"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/pipeline/testbed"
	"nuruk/services/dashboard"
)

//go:embed testdata/million.sql
var millionSteps string

// BenchmarkAMillionSteps times the training page of a MADE-UP run, from the request to the paint. Its peer
// only fetches every step as JSON, as a page that draws in the browser would have to.
func BenchmarkAMillionSteps(b *testing.B) {
	testbed.Python(b, python.History())
	servers, err := embedded.Join(b.Context(), b.TempDir(), embedded.URLs{})
	require.NoError(b, err)
	defer servers.Leave()
	service := new(dashboard.Service)
	service.Store, err = store.Open(b.Context(), servers.S3)
	require.NoError(b, err)
	service.History, err = history.Open(servers.ClickHouse)
	require.NoError(b, err)
	require.NoError(b, service.History.Migrate(b.Context()))
	for statement := range strings.SplitSeq(strings.TrimSuffix(millionSteps, ";\n"), ";\n") {
		require.NoError(b, service.History.Exec(b.Context(), statement))
	}
	address, stop, err := service.Listen(b.Context(), "127.0.0.1:0", "")
	require.NoError(b, err)
	defer stop()

	tab := newBrowser(b)
	tab.open(address + "/cluster")
	tab.look("big-cluster")
	var painted, slowest, fetched time.Duration
	for b.Loop() {
		tab.openAndPaint("about:blank") // or the last page's refresh would run beside it
		start := time.Now()
		tab.openAndPaint(address + "/runs/big-1/training")
		painted, slowest, start = painted+time.Since(start), max(slowest, time.Since(start)), time.Now()
		require.NoError(b, service.History.Print(b.Context(), io.Discard, "SELECT step, loss, seconds FROM train_steps WHERE run = 'big-1'", "JSONCompact"))
		fetched += time.Since(start)
	}
	require.Contains(b, tab.text(".tiles"), "Step 1,000,000")
	tab.look("big-training")
	b.ReportMetric(painted.Seconds()/float64(b.N), "s/page")
	b.ReportMetric(slowest.Seconds(), "s/slowest")
	b.ReportMetric(fetched.Seconds()/float64(b.N), "s/peer")
}
