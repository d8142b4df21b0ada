#!/bin/bash
# Prints the opcode tables of the bundled CPython as a C header, without building CPython.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

tarball=$("$ROOT/scripts/build/fetch-cpython.sh")
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
tar -xf "$tarball" -C "$tree" --strip-components=1 "Python-$PYTHON_VERSION"/{Include,Python}
"${HOST_PYTHON:-python3}" "$ROOT/probes/tools/generate_tables.py" tables "$tree"
