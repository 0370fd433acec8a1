package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func TestDoctorNamesTheNodeThatDiffers(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartSlurm(t)
	p := newProject(t)
	p.env = append(p.env, cluster.Variable())
	p.standIn("nvidia-smi", `#!/bin/bash
case $SLURMD_NODENAME in
  n2) yes 570.86 | head -n 8 ;;
  n3) yes 580.65 | head -n 7 ;;
  *) yes 580.65 | head -n 8 ;;
esac
`)
	p.recipe(`llm: {model: m, endpoints: ["http://127.0.0.1:1/v1"]}
corpora: [{name: a, path: a.jsonl, score: {rubric: edu}}]
train: {model: qwen3-tiny, steps: 1, executor: slurm, gpus_per_node: 8, slurm: {python: /no/python}}`)
	type finding struct{ Level, Place, Detail string }
	findings := decode[[]finding](t, p.wait(p.start("doctor", "recipe.yaml", "--json"), 1).stdout.String())
	require.Subset(t, findings, []finding{
		{"ok", "NATS", "answers"},
		{"ok", "S3", "answers"},
		{"ok", "ClickHouse", "answers"},
		{"problem", "n1", "it cannot see /no/python"},
		{"problem", "n2", "its driver is 570.86, against 580.65 on 2 of the 3 nodes"},
		{"problem", "n3", "7 GPUs answer, and the job needs 8"},
	})
	require.Equal(t, []string{"problem", "http://127.0.0.1:1/v1"}, []string{findings[3].Level, findings[3].Place})
}
