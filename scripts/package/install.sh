#!/bin/bash
# usage: install.sh BUILD PREFIX [DESTDIR]
#
# Installs what has been built. Every path that it writes has "vmtally" in it, so
# nothing of the system's Python is replaced. VM is the folder of the patched interpreter, if any.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/../build/common.sh"

(($# == 2 || $# == 3)) || die "usage: install.sh BUILD PREFIX [DESTDIR]"
[[ $2 == /* ]] || die "PREFIX must be an absolute path, not '$2'"
build=$1
prefix=${2%/}
top=${3:-}$prefix
python=$top/lib/vmtally/python
umask 022

install_python() {
    local site
    mkdir -p "$python"
    # Times are kept, or the compiled modules would be stale. No --delete: the user may
    # have installed packages there. CPython's test suite is most of its size.
    rsync -rlpt --chmod=go=rX --exclude='/lib/python3.*/test/' "$VM/" "$python/"
    ln -sfn ../lib/vmtally/python/bin/python3 "$top/bin/vmtally-python3"

    site=("$python"/lib/python3.*/site-packages)
    install -Dm644 "$ROOT/probes/python/vmtally.pyi" "${site[0]}/vmtally-stubs/__init__.pyi"
    install -m644 "$ROOT/scripts/package/vmtally-venv.pth" "${site[0]}"
}

# rsync replaces each file whole, so processes that have the old library keep it.
install_agent() {
    mkdir -p "$top/lib/vmtally"
    rsync -rlpt --chmod=go=rX --force --exclude=__pycache__/ "$build/agent" "$top/lib/vmtally/"
}

install_unit() {
    local unit
    unit=$(<"$ROOT/scripts/systemd/vmtally.service")
    mkdir -p "$top/lib/systemd/system"
    printf '%s\n' "${unit/\/usr\/bin\/vmtally/"\"$prefix/bin/vmtally\""}" \
        >"$top/lib/systemd/system/vmtally.service"
}

install -D "$build/vmtally" "$top/bin/vmtally"
[[ ! ${VM:-} ]] || install_python
install_agent
install_unit
install -Dt "$top/share/vmtally/bpftrace" "$ROOT"/scripts/bpftrace/*.bt
install -Dm644 "$build/vmtally.1" "$top/share/man/man1/vmtally.1"
install -Dm644 "$ROOT/scripts/completion/vmtally.bash" "$top/share/bash-completion/completions/vmtally"
install -Dm644 -t "$top/share/doc/vmtally" "$ROOT"/docs/*.md "$ROOT/docs/page.png" "$ROOT/LICENSE"
install -Dm644 -t "$top/share/doc/vmtally/examples" "$ROOT"/docs/examples/*.py
