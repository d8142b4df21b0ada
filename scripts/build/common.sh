# shellcheck shell=bash
# Settings and helpers shared by the build scripts. Source it; do not run it.
# shellcheck disable=SC2034  # the variables are for the scripts that source this

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${VMTALLY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmtally}

say() {
    printf '  %-8s %s\n' "$1" "$2" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$1" >&2
    exit 1
}

# Runs a long command with its output in LOG, and says every 30 seconds that it
# is still going. On failure, shows the end of the log.
logged() {
    local log=$1 title=$2 ticker status
    shift 2
    if [[ ${V:-0} == 1 ]]; then
        "$@"
        return
    fi
    (
        start=$SECONDS ticks=0
        while sleep 1 && kill -0 $$ 2>/dev/null; do
            ((++ticks % 30)) || say '...' "$title, $((SECONDS - start)) s"
        done
    ) >/dev/null 9>&- &
    ticker=$!
    # With `||` here, a failure inside a function would not end it.
    set +e
    (
        set -e
        "$@"
    ) >>"$log" 2>&1
    status=$?
    set -e
    kill "$ticker"
    if ((status)); then
        tail -n 40 "$log" >&2
        die "$title failed; the whole log is $log"
    fi
}

# usage: debian_archive deb|deb-src SUITE
# Sets the array `apt_options` for reading one suite from the machine's Debian
# mirror. The source list and state are in the current folder, so the system's
# own apt set-up is untouched.
debian_archive() {
    local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    command -v apt-get >/dev/null || return 1
    # shellcheck disable=SC2016  # $(REPO_URI) is apt's placeholder
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ -n $mirror ]] || return 1
    mkdir -p lists/partial cache/archives/partial parts
    echo "$1 [signed-by=$keyring] $mirror $2 main" >sources.list
    apt_options=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts"
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
        -o "APT::Sandbox::User=$(id -un)")
    apt-get -qq "${apt_options[@]}" update
}
