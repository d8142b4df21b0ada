#!/bin/bash
# usage: fetch-cpython.sh [VERSION]
#
# Prints the path of a verified CPython tarball, downloading it if need be. Without VERSION, it is
# the first of releases.txt that can be had. Sources, in order: $PYTHON_TARBALL, the cache,
# Debian's source package (whose orig tarball is upstream's), python.org.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

list=$ROOT/scripts/build/releases.txt
releases=$(awk -v wanted="${1:-}" '/^[^#]/ && (wanted == "" || $1 == wanted)' "$list")
[[ -n $releases ]] || die "CPython $1 is not one of the releases in $list"

verified() {
    [[ -f $1 && $(sha256sum <"$1") == "$sha256  -" ]]
}

from_debian() {
    debian_archive deb-src "$suite" &&
        apt-get -qq "${apt_options[@]}" source --download-only python3.13 &&
        mv "python3.13_$version.orig.tar.xz" download
}

from_python_org() {
    curl -fsSL -o download "https://www.python.org/ftp/python/$version/Python-$version.tar.xz"
}

download() (
    scratch=$(mktemp -d "$CACHE/download.XXXXXX") && cd "$scratch" || exit
    trap 'rm -rf "$scratch"' EXIT
    say FETCH "CPython $version"
    { from_debian && verified download || from_python_org && verified download; } </dev/null >&2 &&
        mv download "$1"
)

if [[ -n ${PYTHON_TARBALL:-} ]]; then
    while read -r version suite sha256; do
        verified "$PYTHON_TARBALL" && realpath "$PYTHON_TARBALL" && exit
    done <<<"$releases"
    die "$PYTHON_TARBALL is not the tarball of ${1:-a release}: see the checksums in $list"
fi

mkdir -p "$CACHE"
missed=
while read -r version suite sha256; do
    tarball=$CACHE/Python-$version.tar.xz
    if verified "$tarball" || download "$tarball"; then
        if [[ -n $missed ]]; then
            say WARNING "CPython $missed cannot be downloaded, so this build uses $version,"
            say WARNING "which LACKS ITS SECURITY FIXES. To mend that, fetch Python-$missed.tar.xz"
            say WARNING "yourself, set PYTHON_TARBALL to it, and run 'make clean all'."
        fi
        echo "$tarball"
        exit
    fi
    missed=${missed:-$version}
done <<<"$releases"
die "cannot download Python-$missed.tar.xz; fetch it yourself and set PYTHON_TARBALL"
