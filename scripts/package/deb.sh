#!/bin/bash
# usage: deb.sh BUILD FOLDER
#
# Packs what has been built as FOLDER/vmtally_VERSION_ARCHITECTURE.deb, for the Debian
# release that it was built on. It needs no privileges. VM is the folder of the patched
# interpreter; without one the package is vmtally-agent.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/../build/common.sh"

(($# == 2)) || die "usage: deb.sh BUILD FOLDER"
version=$("$1/vmtally" --version)
version=${version##* }
changelog=$ROOT/scripts/package/changelog
[[ $(dpkg-parsechangelog -l "$changelog" -S Version) == "$version" ]] ||
    die "$changelog does not start with an entry for $version"
architecture=$(dpkg --print-architecture)
name=vmtally
[[ ${VM:-} ]] || name+=-agent
package=$(realpath "$2")/${name}_${version}_$architecture.deb
work=$(mktemp -d "$package.XXXXXX")
trap 'rm -rf "$work"' EXIT
stage=$work/debian/$name
umask 022
# With it, dpkg-deb would change the times of the library's sources, and its compiled
# modules would be stale.
unset SOURCE_DATE_EPOCH

"$ROOT/scripts/package/install.sh" "$1" /usr "$stage"
cd "$stage"
install -Dt DEBIAN "$ROOT"/scripts/package/{postinst,prerm,postrm}
strip --strip-debug usr/bin/vmtally
gzip -9n usr/share/man/man1/vmtally.1
documents=usr/share/doc/$name
mkdir -p "$documents"
gzip -9n <"$changelog" >"$documents/changelog.gz"
mv usr/share/doc/vmtally/LICENSE "$documents/copyright"

binaries=("$stage/usr/bin/vmtally" "$stage/usr/lib/vmtally/agent/vmtally.so")
if [[ ! ${VM:-} ]]; then
    fields="Conflicts: vmtally
Replaces: vmtally
Suggests: bpftrace, prometheus-node-exporter
Description: count what stock CPython does, from outside
 A collector that counts calls, lines, exceptions and garbage collections in
 Python programs, and the agent that it loads into CPython 3.12 and later."
else
    cat <(printf '\nThe interpreter in /usr/lib/vmtally/python:\n\n') \
        usr/lib/vmtally/python/lib/python3.*/LICENSE.txt >>"$documents/copyright"
    # Tk is built only if the machine happens to have it, and should not bring X11 to a server.
    mapfile -t modules < <(find "$stage/usr/lib/vmtally" -path '*/lib-dynload/*.so' ! -name '_tkinter*')
    binaries+=("$stage/usr/lib/vmtally/python/bin/python3" "${modules[@]}")
    fields="Conflicts: vmtally-agent
Replaces: vmtally-agent
Recommends: ca-certificates, tzdata
Suggests: bpftrace, prometheus-node-exporter, tk
Description: count what CPython does, from outside
 A collector that counts events, opcodes, specialization and garbage collection
 in running Python programs through BPF, and the CPython with probes that they
 run on, as vmtally-python3. The system's Python is left alone."
fi
find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums

# dpkg-shlibdeps expects the layout of a source package around it.
touch ../control
depends=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 "${binaries[@]}")

cat >DEBIAN/control <<END
Package: $name
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The vmtally contributors} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk --apparent-size usr | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Section: devel
Priority: optional
$fields
END

say DEB "$package"
dpkg-deb --root-owner-group -Zzstd --build "$stage" "$work/package.deb" >/dev/null
mv "$work/package.deb" "$package"
