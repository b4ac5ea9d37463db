#!/usr/bin/env bash
# Runs the kernels that `cargo xtask generated bundle` built, each image in a process of its own, so
# that the driver compiles on every core.
#
# WARPSMITH_DEVICE chooses the device (default cuda). TIME_LIMIT is in seconds, for each image.
set -u
source "$(dirname "$0")/unpack.sh"
cd "$work/tests" || exit
export WARPSMITH_VERBOSE=1 TIME_LIMIT=${TIME_LIMIT:-300} CUDA_CACHE_DISABLE=1 __GL_SHADER_DISK_CACHE=0

run_image() {
    timeout --kill-after=5 "$TIME_LIMIT" "./$1" "$2" >"$1-$2.log" 2>&1 && return
    echo "=== $1 $2 ends with status $?, $(grep '^running [0-9]*-' "$1-$2.log" | tail -n 1)"
    grep -v '^running ' "$1-$2.log"
    return 1
}
export -f run_image

programs=(*)
[[ $WARPSMITH_DEVICE == vulkan* ]] && programs=(vulkan*)
printf '%s\n' "${programs[@]}" | sed 's/.*/& shard0\n& shard1/' |
    xargs --max-procs="${JOBS:-$(nproc)}" --max-lines=1 bash -c 'run_image "$@"' -
status=$?
cat ./*.log | awk -v device="$WARPSMITH_DEVICE" -v seconds=$SECONDS '
    / kernels agree on / { kernels += $1; inputs += $5; panics += $9 }
    /^kernel .* differs/ { wrong++ }
    END { printf "on %s in %d s: %d kernels agree on %d inputs, of which %d panic; %d differ\n",
        device, seconds, kernels, inputs, panics, wrong }'
exit $status
