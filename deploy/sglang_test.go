package deploy_test

import (
	_ "embed"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/llm"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
)

//go:embed testdata/sglang.py
var sglang string

func TestTheSglangJobKeepsTheEndpointsFileCurrent(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for Slurm")
	}
	cluster := testbed.StartSlurm(t)
	testbed.StandIn(t, "sglang", sglang)
	t.Setenv("PORT", "21300")
	t.Setenv("HEALTH_SECONDS", "3")
	dir := t.TempDir()
	file := filepath.Join(dir, "it's 서버.txt")
	require.NoError(t, os.WriteFile(file, []byte("http://another/v1 # job 99\n"), 0o600))
	listed := func(n int) (endpoints []string) {
		t.Helper()
		require.Eventually(t, func() bool {
			endpoints, _ = llm.Endpoints(run.LLM{EndpointsFile: file})
			return len(endpoints) == 1+n
		}, time.Minute, 20*time.Millisecond, "%d servers", n)
		return endpoints
	}
	id := cluster.Do("sbatch", "--parsable", "--output="+dir+"/log", "sglang.sbatch", "/models/my model", file, "--context-length", "8192")

	response, err := http.Get(listed(4)[4]) //nolint:noctx // it answers at once
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	process, args, _ := strings.Cut(string(body), " ")
	require.Equal(t, "serve|--tp-size|2|--base-gpu-id|6|--host|0.0.0.0|--port|21303|--nccl-port|21403|--model-path|/models/my model|--context-length|8192", args)

	pid, err := strconv.Atoi(process)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP)) // it takes connections, and never answers
	listed(3)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	listed(4)
	cluster.Do("scancel", id)
	require.Equal(t, []string{"http://another/v1"}, listed(0))
}
