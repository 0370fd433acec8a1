# Prints a node's facts as NAME=VALUE: bash -s MARKER LOCAL_DATA [PATH...]
# MARKER is a file that was just made in the workdir. It and LOCAL_DATA may be empty.
# shellcheck shell=bash
marker=$1 local_data=$2
shift 2
free_gb() { df --output=avail --block-size=1G "$1" | tail -n 1 | tr -d ' '; }

gpus=$(timeout 30 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -E '^[0-9]+\.')
echo "driver=$(head -n 1 <<<"${gpus:-none}")"
echo "gpus=$(grep -c . <<<"$gpus")"
echo "infiniband=$(cat /sys/class/infiniband/*/ports/*/state 2>/dev/null | grep -c ACTIVE)"
echo "infiniband_down=$(grep -Ls ACTIVE /sys/class/infiniband/*/ports/*/state | cut -d/ -f5 | paste -sd' ')"
echo "enroot=$(enroot version 2>/dev/null || echo none)"
echo "pyxis=$(srun --help 2>&1 | grep -q -e --container-image && echo yes || echo none)"

# An AppArmor profile covers one path, so a copy of enroot elsewhere is still refused.
userns=allowed
if [ "$(cat /proc/sys/user/max_user_namespaces 2>/dev/null)" = 0 ]; then
  userns=disabled
elif [ "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
  nsenter=$(realpath "$(command -v enroot-nsenter || echo /usr/bin/enroot-nsenter)")
  grep -qsF " $nsenter " <(sed 's/^/ /' /etc/apparmor.d/* 2>/dev/null) || userns=restricted
fi
echo "userns=$userns"
echo "memlock=$(ulimit -l)"
echo "open_files=$(ulimit -Hn)"
echo "shm=$(df --output=size --block-size=1M /dev/shm | tail -n 1 | tr -d ' ')"
echo "free:/tmp=$(free_gb /tmp)"

if [ -n "$marker" ]; then
  echo "shared=$([ -e "$marker" ] && [ -w "${marker%/*}" ] && echo yes || echo no)"
  [ ! -e "$marker" ] || echo "free:workdir=$(free_gb "$marker")"
fi
if [ -n "$local_data" ]; then
  while [ ! -e "$local_data" ]; do local_data=$(dirname "$local_data"); done
  echo "local_data=$([ -w "$local_data" ] && echo yes || echo no)"
  echo "free:local_data=$(free_gb "$local_data")"
fi
for path; do [ -e "$path" ] || echo "missing=$path"; done
