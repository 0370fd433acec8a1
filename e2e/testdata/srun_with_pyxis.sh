#!/bin/bash
# Stands in for srun with the pyxis plugin. It takes the options that args.c of pyxis registers, and fails as it and
# enroot do for a bad image or mount. It starts no container: an "image" is a text file that names a folder for PATH.
[ "$1" != --help ] || echo "--container-image"
kept=() mounts=()
for arg; do
  case $arg in
    --container-image=*) image=${arg#*=} ;;
    --container-mounts=*) IFS=, read -ra mounts <<<"${arg#*=}" ;;
    --container-workdir=* | --container-env=?* | --container-writable | --no-container-mount-home) ;;
    --*container-*) echo "srun: unrecognized option '$arg'" >&2 && exit 255 ;;
    *) kept+=("$arg") && continue ;;
  esac
  echo "$arg" >>"$PYXIS_LOG"
done

fail() {
  printf 'slurmstepd: error: pyxis: %s\n' "printing enroot log file:" "    $1" "couldn't start container" >&2
  exit 1
}
if [ -n "${image:-}" ]; then
  [ -d "$(cat "$image")" ] || fail "[ERROR] Invalid image format: $image"
  for mount in "${mounts[@]}"; do
    [ -e "${mount%%:*}" ] || fail "enroot-mount: failed to mount: ${mount%%:*} at /tmp/enroot/pyxis_1.0: No such file or directory"
  done
  PATH=$(cat "$image"):$PATH
fi
exec "$REAL_SRUN" "${kept[@]}"
