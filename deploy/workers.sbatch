#!/bin/bash
# Runs nuruk's workers on CPU nodes, one process on each, until the job ends.
#
#   sbatch --nodes=8 --partition=cpu --time=1-0 workers.sbatch [SERVICE or FLAG of nuruk serve...]
#
# With no arguments it runs ingest, curate, tokenize and pack. The job inherits the three NURUK_*_URL
# variables, which it needs. NURUK is the program, if that is not on PATH.
#
#SBATCH --job-name=nuruk-workers
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --no-kill
#SBATCH --signal=TERM@60
set -euo pipefail
: "${NURUK_NATS_URL:?}" "${NURUK_S3_URL:?}" "${NURUK_CLICKHOUSE_URL:?}"
(($#)) || set -- ingest curate tokenize pack

# serve starts a worker again if it dies, unless it was told to stop or its arguments are wrong.
serve() {
  trap 'stopping=1; kill -TERM "$worker"' TERM
  while true; do
    "${NURUK:-nuruk}" serve "$@" &
    worker=$!
    wait "$worker"
    status=$?
    if [ -n "${stopping:-}" ]; then wait && return; fi
    if ((status == 0 || status == 2 || status == 127)); then return "$status"; fi
    sleep 2
  done
}

srun --label --no-kill --kill-on-bad-exit=0 --wait=0 bash -c "$(declare -f serve); serve \"\$@\"" serve "$@"
