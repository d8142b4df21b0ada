#!/bin/bash
# usage: stock-pythons.sh FOLDER
#
# Installs each stock CPython that can be sampled from conda-forge into the cache, and links to
# them from FOLDER. Without micromamba it only says so.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

(($# == 1)) || die "usage: stock-pythons.sh FOLDER"
mkdir -p "$1" "$CACHE/conda"
exec 9>"$CACHE/conda/lock"
flock 9

for name in 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.14t; do
    prefix=$CACHE/conda/$name
    if [[ ! -e $prefix/installed ]] && command -v micromamba >/dev/null; then
        say CONDA "CPython $name"
        rm -rf "$prefix"
        micromamba create -q -y --override-channels -c conda-forge -p "$prefix" \
            "python=${name%t}" "python_abi=${name%t}=*_cp${name/./}" 9>&-
        touch "$prefix/installed"
    fi
    if [[ -e $prefix/installed ]]; then
        ln -sfn "$prefix" "$1/$name"
    else
        say SKIP "stock CPython $name: there is no micromamba to install it with"
    fi
done
