#!/bin/bash
# usage: compile-probes.sh COMPILER INCLUDE_DIR TARBALL
#
# Compiles, without linking, our files in CPython and the files that include
# our hooks. It checks a cross compiler without configuring CPython for it:
# pyconfig.h comes from INCLUDE_DIR, a native install's headers.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

(($# == 3)) || die "usage: compile-probes.sh COMPILER INCLUDE_DIR TARBALL"
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
tar -xf "$3" -C "$tree" --strip-components=1
"$ROOT/scripts/build/patch-cpython.sh" "$tree"
grep -v 'HAVE_GCC_ASM_FOR_X' "$2/pyconfig.h" >"$tree/pyconfig.h"
mkdir "$tree/sys"
cp "/usr/include/$(gcc -print-multiarch)"/sys/sdt*.h "$tree/sys/"

cd "$tree"
make -s -f Python/vmtally/vm/vmtally.mk srcdir=. PYTHON_FOR_REGEN=python3 \
    Python/vmtally/generated/{cpython_tables,cpython_opcodes,middleware.py}.h
for source in Python/vmtally/*/*.c Python/{ceval,gc,instrumentation,specialize}.c \
    Objects/obmalloc.c; do
    say CC "$source"
    "$1" -std=c11 -O1 -Wall -DNDEBUG -DWITH_VMTALLY -DPy_BUILD_CORE -D_GNU_SOURCE -I. -IInclude \
        -IPython/vmtally{,/generated} -IInclude/internal{,/mimalloc} -c -o /dev/null "$source"
done
