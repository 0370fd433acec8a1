#!/bin/bash
# Starts several sglang servers on each node, and lists the healthy ones in a
# file that a recipe names as llm.endpoints_file.
#
#   sbatch --nodes=15 --time=3-0 sglang.sbatch MODEL ENDPOINTS_FILE [SGLANG FLAG...]
#
# Variables:
#   SERVERS, TP, PORT   servers on a node (4), GPUs for each (2), the first one's port (30000)
#   SRUN_FLAGS          such as "--container-image=/images/sglang.sqsh --container-mounts=/models"
#   HEALTH_SECONDS      how long a server may take over a health check (20)
#   NURUK_LLM_API_KEY   the key that servers ask for; without one, anyone who reaches a node can use them
#
#SBATCH --job-name=sglang
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --no-kill
set -euo pipefail
model=${1:?name the model} file=${2:?name the endpoints file}
shift 2
export SERVERS=${SERVERS:-4} TP=${TP:-2} PORT=${PORT:-30000}

# serve runs a node's servers, and starts one again when it ends.
serve() {
  for ((i = 0; i < SERVERS; i++)); do
    while true; do
      sglang serve --tp-size "$TP" --base-gpu-id $((i * TP)) --host 0.0.0.0 --port $((PORT + i)) --nccl-port $((PORT + 100 + i)) \
        ${NURUK_LLM_API_KEY:+--api-key "$NURUK_LLM_API_KEY"} "$@" 2>&1 | sed -u "s/^/$SLURMD_NODENAME:$((PORT + i)): /"
      sleep 5
    done &
  done
  wait
}

# publish replaces this job's lines and keeps the others, so that jobs can overlap.
publish() (
  flock 9
  {
    grep -sv " # job $SLURM_JOB_ID\$" "$file" || true
    for server; do echo "$server/v1 # job $SLURM_JOB_ID"; done
  } >"$file.new"
  mv "$file.new" "$file"
) 9>"$file.lock"

# healthy prints the servers that answer in time. A busy one answers with its next token, and a hung one does not.
healthy() {
  for address in "${addresses[@]}"; do
    for ((i = 0; i < SERVERS; i++)); do
      server=http://$address:$((PORT + i))
      if curl --silent --fail --noproxy '*' --max-time "${HEALTH_SECONDS:-20}" --output /dev/null "$server/health"; then
        echo "$server"
      fi &
    done
  done
  wait
}

mapfile -t addresses < <(sinfo --noheader --Node --nodes="$SLURM_JOB_NODELIST" --format=%o | sort -u)
trap publish EXIT
publish
read -ra flags <<<"${SRUN_FLAGS:-}"
if [[ ${SRUN_FLAGS:-} = *--container-image* && $SRUN_FLAGS != *--container-readonly* ]]; then
  flags+=(--container-writable) # sglang compiles kernels into the home folder
fi
srun --no-kill --kill-on-bad-exit=0 --wait=0 --cpus-per-task="$SLURM_CPUS_ON_NODE" "${flags[@]}" \
  bash -c "$(declare -f serve); serve \"\$@\"" serve --model-path "$model" "$@" &
step=$!
while kill -0 "$step" 2>/dev/null; do
  mapfile -t servers < <(healthy | sort)
  publish "${servers[@]}"
  sleep 2
done
wait "$step"
