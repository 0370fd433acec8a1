package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

// The rendered script runs on real Slurm. pyxis and Megatron-Bridge, which needs
// a GPU, are stand-ins: see testdata/nemo.
func TestNeMoWithAStandInForTheContainer(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartSlurm(t)
	srun, err := exec.LookPath("srun")
	require.NoError(t, err)
	image, err := filepath.Abs("testdata/nemo")
	require.NoError(t, err)
	workdir := t.TempDir()
	p := newSlurmProject(t, cluster, fmt.Sprintf(`steps: 8, framework: nemo, executor: slurm, nodes: 2, gpus_per_node: 1, workdir: %s, env: {STAND_IN_EXITS_AT: "4"},
  overrides: {optimizer.clip_grad: 0.5}, slurm: {container: "example.com#nemo:1", mounts: ["/data:/data:ro"]}`, workdir))
	p.standIn("srun", fmt.Sprintf(`#!/bin/bash
for arg; do
  case $arg in --*container-*) echo "$arg" >>pyxis.txt ;; *) kept+=("$arg") ;; esac
done
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=%q PATH=%q:$PATH exec %q "${kept[@]}"
`, image, filepath.Dir(string(testbed.Python(t, python.Torch()))), srun))
	p.edit("checkpoint_every: 1000", "checkpoint_every: 2, keep_checkpoints: 1")

	s := p.run()
	require.Equal(t, []any{8, 2, 9.0, 2.0}, []any{s.Train.Steps, s.Train.Attempts, s.Train.FirstLoss, s.Train.LastLoss})
	require.Equal(t, []string{"COMPLETED", "COMPLETED", "COMPLETED"}, cluster.Jobs(), "two to train, and one to export")
	require.Equal(t, "0 0 4; 0 4 8", p.query("SELECT exit, from_step, saved_step FROM train_attempts ORDER BY attempt"), "exit 0 is not the end")
	require.Equal(t, "8 0.4125", p.query("SELECT count(), max(seconds) FROM train_steps"))
	require.Equal(t, "[2,4,6,8] 1.5", p.query("SELECT arraySort(groupArray(step)), max(seconds) FROM checkpoints"))
	require.Equal(t, "0 600", p.query("SELECT DISTINCT environment['NCCL_NVLS_ENABLE'], environment['TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC'] FROM train_attempts"))
	require.FileExists(t, p.path("out/model/model.safetensors"))
	require.FileExists(t, p.path("out/model/tokenizer.json"))

	attempt, _ := filepath.Glob(workdir + "/trainings/*/attempts/0001")
	flags, err := os.ReadFile(attempt[0] + "/pyxis.txt")
	require.NoError(t, err)
	require.Contains(t, string(flags), fmt.Sprintf("--container-image=example.com#nemo:1\n--container-mounts=%s:%[1]s,/data:/data:ro\n", workdir))
	require.Regexp(t, `--container-env=.*TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC.*MASTER_ADDR`, string(flags))
	log, err := os.ReadFile(attempt[0] + "/log.txt")
	require.NoError(t, err)
	require.Contains(t, string(log), "clip_grad 0.5, timeout 30 minutes, shares 1.000")

	p.edit("clip_grad: 0.5", "clip_grad: 0.5, model.recompute_granularity: selective")
	require.Contains(t, p.ok("check", "recipe.yaml"), "Train (built)", "an override that is known to be harmless")
	p.edit("clip_grad: 0.5", "clip_grad: 2")
	require.Regexp(t, `Train \(to do\).*\n.*train.overrides.optimizer.clip_grad was 0.5 and is now 2`, p.ok("check", "recipe.yaml"))
	p.edit("optimizer.clip_grad: 2, ", "")
	require.Contains(t, p.ok("check", "recipe.yaml"), "Train (to do)")
}

func TestTheReferenceRecipeShowsItsJobWithNothingAtHand(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	recipe, err := filepath.Abs("../examples/b200-15-nodes.yaml")
	require.NoError(t, err)
	p.env = append(p.env, "PATH=", "HF_ENDPOINT=http://127.0.0.1:1")
	script := p.ok("check", recipe, "--show-job")
	for _, line := range []string{"#!/bin/bash", "#SBATCH --nodes=15", "#SBATCH --ntasks-per-node=8", "#SBATCH --no-requeue", "#SBATCH --signal=TERM@300"} {
		require.Contains(t, script, line+"\n")
	}
	require.Contains(t, script, "train.global_batch_size=960")
	require.Empty(t, p.glob("*"))
	out, err := exec.CommandContext(t.Context(), "bash", "-n", "-c", script).CombinedOutput()
	require.NoError(t, err, "%s", out)
}
