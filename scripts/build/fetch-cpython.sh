#!/bin/bash
# Prints the path of the verified CPython tarball, downloading it if need be.
# Sources, in order: $PYTHON_TARBALL, the cache, Debian 13's source package
# (whose orig tarball is upstream's), python.org.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

tarball=$CACHE/Python-$PYTHON_VERSION.tar.xz

verified() {
    [[ -f $1 && $(sha256sum <"$1") == "$PYTHON_SHA256  -" ]]
}

from_debian() {
    debian_archive deb-src trixie &&
        apt-get -qq "${apt_options[@]}" source --download-only python3.13 &&
        mv "python3.13_$PYTHON_VERSION.orig.tar.xz" download
}

from_python_org() {
    curl -fsSL -o download \
        "https://www.python.org/ftp/python/$PYTHON_VERSION/Python-$PYTHON_VERSION.tar.xz"
}

download() {
    local source
    scratch=$(mktemp -d "$CACHE/download.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    for source in from_debian from_python_org; do
        say FETCH "CPython $PYTHON_VERSION ${source//_/ }"
        if "$source" >&2 && verified download; then
            mv download "$tarball"
            return
        fi
    done
    die "cannot download Python-$PYTHON_VERSION.tar.xz; fetch it yourself and set PYTHON_TARBALL"
}

mkdir -p "$CACHE"
if [[ -n ${PYTHON_TARBALL:-} ]]; then
    verified "$PYTHON_TARBALL" ||
        die "$PYTHON_TARBALL is not Python-$PYTHON_VERSION.tar.xz (SHA-256 $PYTHON_SHA256)"
    tarball=$(realpath "$PYTHON_TARBALL")
elif ! verified "$tarball"; then
    download
fi
echo "$tarball"
