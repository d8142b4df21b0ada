#!/bin/bash
# usage: patch-cpython.sh TREE
#
# Adds vmtally to an unpacked CPython source tree, which can then be configured
# with --enable-vmtally. Needs patch, autoconf and Python 3.10 or later.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

[[ $# == 1 && -f $1/Python/ceval.c ]] || die "usage: patch-cpython.sh CPYTHON_SOURCE_TREE"
cd "$1"
[[ ! -e Python/vmtally ]] || die "$1 is patched already"

for patch in "$ROOT"/probes/patches/*.patch; do
    patch --quiet --strip=1 --fuzz=0 --no-backup-if-mismatch --input="$patch"
done

mkdir Python/vmtally
cp -r "$ROOT"/probes/{common,runtime,python,vm} Python/vmtally/
cp -r "$ROOT/include/vmtally" Include/vmtally
mv Python/vmtally/vm/pycore_vmtally.h Include/internal/

generate=("${HOST_PYTHON:-python3}" "$ROOT/probes/tools/generate_tables.py")
"${generate[@]}" tables . >Python/vmtally/cpython_tables.h
"${generate[@]}" opcodes . >Python/vmtally/vm/opcodes.h
autoconf --warnings=none
rm -rf autom4te.cache
