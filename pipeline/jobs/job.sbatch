#!/bin/bash
{{- range .Directives}}
#SBATCH {{directive .}}
{{- end}}
set -euo pipefail
cd {{word .Dir}}

# Should this script ever be submitted twice, only the first job runs.
(set -o noclobber && echo "$SLURM_JOB_ID" >job.running) || exit 0
echo "$SLURM_JOB_NODELIST" >job.nodes
{{- if and .Scratch .RemovesScratch}}
remove_scratch() { srun --overlap --ntasks={{.Nodes}} --ntasks-per-node=1 rm -rf {{word .Scratch}}; }
trap 'echo $? >job.exit; remove_scratch' EXIT
{{- else}}
trap 'echo $? >job.exit' EXIT
{{- end}}
trap 'exit 143' TERM
ulimit -Sn hard
{{range $name, $value := .Env}}
export {{$name}}={{word $value}}
{{- end}}
MASTER_ADDR=$(sinfo --noheader --Node --nodes="$SLURMD_NODENAME" --format=%o | sort -u)
export MASTER_ADDR MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
if [ -n "${SLURM_CPUS_PER_TASK:-}" ]; then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi

# Each node's kernel lines, which tell of Xids, if this user may read them.
srun --overlap --ntasks={{.Nodes}} --ntasks-per-node=1 \
  sh -c 'exec dmesg --follow-new >"kernel-$SLURMD_NODENAME.txt" 2>&1' >/dev/null 2>&1 &
{{if .Scratch}}
srun --label --ntasks={{.Nodes}} --ntasks-per-node=1 mkdir -p {{word .Scratch}}
srun --label --ntasks={{.Nodes}} --ntasks-per-node=1 {{words .Launcher}} -u -X utf8 \
  {{words .OnEachNode}}
{{end}}
srun --label --kill-on-bad-exit=1 {{words .Launcher}} -u -X utf8 \
  {{words .Args}}
