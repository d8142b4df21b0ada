#!/bin/bash
# usage: build-released.sh COMMIT DESTINATION
#
# Unpacks a commit into DESTINATION and builds it there with its own Makefile.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

(($# == 2)) || die "usage: build-released.sh COMMIT DESTINATION"
commit=$1 destination=$2

git -C "$ROOT" cat-file -e "$commit^{commit}" 2>/dev/null ||
    die "commit $commit is missing; this needs a clone with the whole history"
mkdir -p "$destination"
git -C "$ROOT" archive "$commit" | tar -x -C "$destination"

# In our cache its CPython would take over our build tree, and each would recompile the other.
tarball=$("$ROOT/scripts/build/fetch-cpython.sh")
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD PGO REFCOUNTS CPYTHON
PYTHON_TARBALL=$tarball VMTALLY_CACHE=$CACHE/released \
    make -C "$destination" --no-print-directory all
