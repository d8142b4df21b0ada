#!/bin/bash
# usage: shards.sh COUNT PYTEST_COMMAND...
#
# Divides the tests among COUNT runs of pytest. A collector looks at every process that it can see,
# and a probe belongs to a file. So each shard has a PID namespace, and its own copy of the files
# with probes that tests share. That needs root.
set -euo pipefail

count=$1
shift
build=${VMTALLY_BUILD:-build}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/claims"

# It is the namespace's first process, so it stays to reap the orphans.
# shellcheck disable=SC2317  # it is exported
shard() {
    local own=$1 shared
    shift
    for shared in "$build/agent/vmtally.so" "$build/python/bin/python3.13"; do
        install -Dp "$shared" "$own/${shared##*/}"
        mount --bind "$own/${shared##*/}" "$shared"
    done
    "$@" --basetemp="$own/tmp"
    exit
}
export -f shard
export build

shards=()
for ((i = 1; i <= count; i++)); do
    touch "$scratch/$i.log"
    unshare --pid --fork --kill-child --mount-proc bash -ec 'shard "$@"' shard "$scratch/$i" \
        "$@" -q -o console_output_style=count -p tests.support.shards --claims="$scratch/claims" \
        >"$scratch/$i.log" 2>&1 &
    shards+=($!)
done
trap 'kill -KILL "${shards[@]}"' INT TERM

status=0
for ((i = 1; i <= count; i++)); do
    tail --pid="${shards[i - 1]}" -n +1 -f "$scratch/$i.log"
    wait "${shards[i - 1]}" || status=$?
done
exit "$status"
