#!/bin/bash
# usage: install-packages.sh GROUP...
#
# Installs what is missing of these groups in packages.txt. When nothing is, it
# needs neither the network nor privileges.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

(($#)) || die "usage: install-packages.sh GROUP..."
list=$ROOT/scripts/build/packages.txt
tools=$(cd "$ROOT" && realpath -m "${VMTALLY_BUILD:-build}/tools")

members() {
    grep -qxF "[$1]" "$list" || die "$list has no group [$1]"
    awk -v group="[$1]" '/^\[/ { inside = $0 == group; next } inside && /^[^#]/' "$list"
}

installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

apt_as_root() {
    local sudo=()
    if ((EUID)); then
        command -v sudo >/dev/null || die "sudo is missing; run this as root: $0 ${groups[*]}"
        sudo=(sudo)
    fi
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -q -o DPkg::Lock::Timeout=300 "$@" </dev/null
}

# Unpacks the first of the alternatives "a|b" that apt can download.
unpack() {
    local package folder=$tools/download
    rm -rf "$folder"
    mkdir -p "$folder"
    for package in ${1//|/ }; do
        if (cd "$folder" && apt-get -qq download "$package" 2>>errors); then
            say UNPACK "$package"
            dpkg-deb -x "$folder"/*.deb "$tools"
            touch "$tools/$1.unpacked"
            rm -rf "$folder"
            return
        fi
    done
    die "cannot download $1: $(cat "$folder/errors")"
}

if ! command -v apt-get >/dev/null; then
    say NOTE "this is not Debian: install the equivalents of $list yourself"
    exit 0
fi

groups=("$@") to_install=() to_unpack=()
for group in "${groups[@]}"; do
    packages=$(members "$group")
    for package in $packages; do
        if [[ $group != unpacked ]]; then
            installed "$package" || to_install+=("$package")
        elif [[ ! -e $tools/$package.unpacked ]]; then
            to_unpack+=("$package")
        fi
    done
done

if ((${#to_install[@]} + ${#to_unpack[@]})); then
    apt_as_root -q update || say NOTE "apt-get update failed; trying the lists that are there"
fi
if ((${#to_install[@]})); then
    say INSTALL "${to_install[*]}"
    apt_as_root install -y --no-install-recommends "${to_install[@]}"
fi
for package in "${to_unpack[@]}"; do
    unpack "$package"
done
