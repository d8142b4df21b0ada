#!/bin/bash
# usage: builtin-tables.sh TARBALL
#
# Prints the opcode tables of the bundled CPython as a C header, without building CPython.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

(($# == 1)) || die "usage: builtin-tables.sh TARBALL"
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
tar -xf "$1" -C "$tree" --strip-components=1 --wildcards --no-wildcards-match-slash \
    '*/Include' '*/Python'
"${HOST_PYTHON:-python3}" "$ROOT/probes/tools/generate_tables.py" tables "$tree"
