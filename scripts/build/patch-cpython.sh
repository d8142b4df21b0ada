#!/bin/bash
# usage: patch-cpython.sh [--undo] TREE
#
# Adds vmtally to a CPython source tree or git checkout, which can then be configured with
# --enable-vmtally, or takes it out again. Run again, it replaces what it added before and touches
# only the files that differ. If a patch does not fit, the tree stays as it was.
set -euo pipefail
shopt -s nullglob
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

wanted=("$ROOT"/probes/patches/*.patch)
if [[ ${1:-} == --undo ]]; then
    wanted=()
    shift
fi
[[ $# == 1 && -f $1/Python/ceval.c ]] || die "usage: patch-cpython.sh [--undo] CPYTHON_SOURCE_TREE"
cd "$1"

# The tree keeps the patches that it was given, since ours may have changed by the next run.
ours=Python/vmtally
applied=("$PWD/$ours"/patches/*.patch)
[[ ${applied[*]} || ! -e $ours ]] || die "$1 was patched by an older vmtally; start from a clean tree"
[[ ${applied[*]}${wanted[*]} ]] || die "$1 is not patched"

draft=$(mktemp -d)
trap 'rm -rf "$draft"' EXIT

patch_draft() {
    patch --directory="$draft" --quiet --force --strip=1 --fuzz=0 --no-backup-if-mismatch \
        --reject-file=- "$@" >&2
}

sed -n 's|^+++ b/||p' "${applied[@]}" "${wanted[@]}" | sort -u | xargs cp --parents -t "$draft"
for ((i = ${#applied[@]} - 1; i >= 0; i--)); do
    patch_draft --reverse --input="${applied[i]}" ||
        die "the lines of ${applied[i]##*/} have been changed since it was applied; nothing was done"
done
for patch in "${wanted[@]}"; do
    patch_draft --input="$patch" || die "${patch##*/} does not fit this tree; nothing was done"
done

# Our autoconf may not be CPython's, so an undo puts its configure back, if that still matches.
saved=$ours/unpatched
if [[ ! ${applied[*]} ]]; then
    mkdir -p "$draft/$saved"
    cp configure configure.ac "$draft/$saved/"
elif [[ ${wanted[*]} ]]; then
    cp -r --parents "$saved" "$draft"
fi
if [[ ! ${wanted[*]} ]] && cmp -s "$saved/configure.ac" "$draft/configure.ac"; then
    cp "$saved/configure" "$draft/"
else
    cp aclocal.m4 "$draft/"
    (cd "$draft" && autoconf --warnings=none && rm -r autom4te.cache)
fi

if [[ ${wanted[*]} ]]; then
    cp -r "$ROOT"/probes/{common,patches,python,runtime,tools,vm} "$draft/$ours/"
    cp -r "$ROOT/include/vmtally" "$draft/Include/"
    mv "$draft/$ours/vm/pycore_vmtally.h" "$draft/Include/internal/"
    # What a build in the tree has put among our files stays.
    rsync -r --checksum --delete --filter='protect *.o' --filter='protect /generated' \
        "$draft/$ours/" "$ours/"
    rsync -r --checksum --delete "$draft/Include/vmtally/" Include/vmtally/
else
    rm -r "$ours" Include/vmtally Include/internal/pycore_vmtally.h
fi
rsync -r --checksum "$draft/" ./
