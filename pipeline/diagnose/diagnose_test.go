package diagnose

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/schemas/failure"
	"nuruk/schemas/run"
)

func brief(d failure.Diagnosis) string {
	return strings.Join(strings.Fields(fmt.Sprint(d.Class, " ", d.Node, " ", d.Action)), " ")
}

func of(t *testing.T, log string) failure.Diagnosis {
	r := NewReader()
	require.NoError(t, r.Read(strings.NewReader(log), "log", ""))
	return r.Diagnosis()
}

// The logs are model-written, in the wordings that these programs print.
func TestLogs(t *testing.T) {
	data, err := os.ReadFile("testdata/logs.txt")
	require.NoError(t, err)
	for _, text := range strings.Split(string(data), "=== ")[1:] {
		want, log, _ := strings.Cut(text, "\n")
		assert.Equal(t, want, brief(of(t, log)), log)
		assert.Equal(t, want, brief(of(t, strings.ReplaceAll(log, "\n", "\r\n"))), log)
	}
}

func TestAnErrorThatWasSurvivedIsNotTheCause(t *testing.T) {
	log := "torch.OutOfMemoryError: CUDA out of memory.\n" + strings.Repeat("step 1 | loss: 2.5\n", 200)
	require.Equal(t, failure.None, of(t, log).Class)
	require.Equal(t, "log:202", of(t, log+"OSError: [Errno 116] Stale file handle").At)
}

func TestAnyBytesAreALog(t *testing.T) {
	r := NewReader()
	junk := strings.NewReader(strings.Repeat("\xff\x00한", 100_000))
	require.NoError(t, r.Read(io.MultiReader(junk, strings.NewReader("\n\x1b[31mValueError\x1b[0m: \xff")), "log", ""))
	require.Equal(t, []string{"ValueError: ?", "log:2"}, []string{r.Diagnosis().Evidence, r.Diagnosis().At})
}

func TestRealKernelLogs(t *testing.T) {
	for name, want := range map[string]string{
		"dmesg-with-xid-119.log": "gpu_hardware exclude_node",
		"memory-dmesg.log":       "gpu_hardware retry", // its Xid 13 comes hours before the kills
		"nccl-dmesg.log":         "unknown retry",
		"kmsg.1.log":             "none none",
		"kmsg.2.peermem.log":     "none none",
		"fabricmanager.log":      "none none",
	} {
		r := NewReader()
		require.NoError(t, r.File(testbed.Shared(t, "faults", "kernel-logs", name)))
		assert.Equal(t, want, brief(r.Diagnosis()), name)
	}
}

func catalog(t *testing.T, name string) [][]string {
	file, err := os.Open(testbed.Shared(t, "faults", "xid-catalog", name))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

func TestEveryXidGetsNVIDIAsAction(t *testing.T) {
	actions := map[string]failure.Action{
		"IGNORE": failure.Nothing, "XID_154_EVAL": failure.Nothing, "WORKFLOW_XID_45": failure.Nothing, "UPDATE_SWFW": failure.Stop,
		"RESTART_APP": failure.Retry, "CONTACT_SUPPORT": failure.Retry, "CHECK_UVM": failure.Retry, "": failure.Retry,
	}
	check := func(resolution, line string) {
		want, listed := actions[resolution]
		if !listed {
			want = failure.ExcludeNode
		}
		assert.Equal(t, want, of(t, "NVRM: Xid (PCI:0000:05:00): "+line).Action, line)
	}
	for _, row := range catalog(t, "xid.csv") {
		check(row[3], row[0]+", pid=7, name=python, "+row[2])
	}
	for _, row := range catalog(t, "nvlink5_rules.csv") {
		for unit := range strings.SplitSeq(row[1], "/") {
			for _, pattern := range row[2:4] {
				info, err := strconv.ParseUint(strings.ReplaceAll(pattern, "-", "0"), 2, 64)
				require.NoError(t, err)
				check(row[5], fmt.Sprintf("%s, %s  Fatal   XC0 i0 Link 03 (0x%08x %s 0x00000000)", row[0], unit, info, row[4]))
			}
		}
	}
}

func TestAJobsStateAndKernelLogsCount(t *testing.T) {
	const timeout = "0: Watchdog caught collective operation timeout"
	for _, c := range []struct {
		state, log, kernel string
		stepped            bool
		want               string
	}{
		{"FAILED", timeout, "[12.5] NVRM: Xid (PCI:0000:05:00): 79, GPU has fallen off the bus.", true, "gpu_hardware n2 exclude_node"},
		{"FAILED", timeout, "dmesg: read kernel buffer failed: Operation not permitted", true, "nccl_timeout retry"},
		{"FAILED", "srun: error: n2: task 1: Killed", "Out of memory: Killed process 7 (python)", true, "oom_host n2 retry"},
		{"FAILED", "KeyError: 'x'", "", false, "user_error stop"},
		{"FAILED", "KeyError: 'x'", "", true, "unknown retry"},
		{"FAILED", "", "", true, "unknown retry"},
		{"NODE_FAIL", timeout, "", true, "node_fail exclude_node"},
		{"TIMEOUT", "", "", true, "time_limit continue"},
		{"TIMEOUT", timeout, "", true, "nccl_timeout retry"},
		{"PREEMPTED", "Connection reset by peer", "", true, "preempted continue"},
		{"OUT_OF_MEMORY", "", "", true, "oom_host retry"},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "log.txt"), []byte(c.log), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "kernel-n2.txt"), []byte(c.kernel), 0o600))
		d := Job(filepath.Join(dir, "log.txt"), run.JobEnd{State: c.state}, c.stepped)
		assert.Equal(t, c.want, brief(d), c)
		assert.NotEmpty(t, d.Evidence)
	}
}
