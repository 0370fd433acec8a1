package slurm

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
)

// The test cluster has no accounting, and remembers a job for minutes, so both commands are stand-ins.
func TestAJobThatTheQueueHasForgotten(t *testing.T) {
	testbed.StandIn(t, "squeue", "#!/bin/sh\n")
	testbed.StandIn(t, "sacct", "#!/bin/sh\n[ -n \"$ROW\" ] && echo \"$ROW\"\n")
	for _, c := range []struct {
		row, exitFile string
		want          run.JobEnd
	}{
		{"mine|CANCELLED by 1000|0:15|n[1-2]", "", run.JobEnd{State: "CANCELLED", Exit: -1, Nodes: "n[1-2]"}},
		{"mine|FAILED|3:0|n1", "", run.JobEnd{State: "FAILED", Exit: 3, Nodes: "n1"}},
		{"mine|NODE_FAIL|0:0|n1", "", run.JobEnd{State: "NODE_FAIL", Exit: -1, Nodes: "n1"}},
		{"another's|COMPLETED|0:0|n1", "", run.JobEnd{State: "LOST", Exit: -1}},
		{"", "0", run.JobEnd{State: "COMPLETED"}},
		{"", "137", run.JobEnd{State: "FAILED", Exit: 137}},
		{"", "", run.JobEnd{State: "LOST", Exit: -1}},
	} {
		t.Setenv("ROW", c.row)
		j := Job(t.TempDir())
		for kind, text := range map[string]string{"name": "mine", "id": "7", "exit": c.exitFile} {
			require.NoError(t, j.write(kind, text))
		}
		status, err := j.Status(t.Context())
		require.NoError(t, err)
		c.want.Job = "7"
		require.Equal(t, c.want, status.JobEnd, c.row)
	}
}

func TestAQueueThatDoesNotAnswerEndsNoJob(t *testing.T) {
	testbed.StandIn(t, "squeue", "#!/bin/sh\necho 'Unable to contact slurm controller' >&2; exit 1\n")
	j, err := Create(t.TempDir(), "test", "")
	require.NoError(t, err)
	_, err = j.Status(t.Context())
	require.ErrorContains(t, err, "Unable to contact")
	require.False(t, Refused(j.Submit(t.Context(), nil, func() {})))
	require.False(t, Status{JobEnd: run.JobEnd{State: "SOMETHING_NEW"}}.Ended())
}

func TestCountGPUs(t *testing.T) {
	for gres, want := range map[string]int{"(null)": 0, "gpu:8": 8, "gpu:b200:8(S:0-1)": 8, "gpu:a100:2,gpu:h100:4,shard:16": 6} {
		require.Equal(t, want, countGPUs(gres), gres)
	}
}
