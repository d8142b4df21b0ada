#!/bin/bash
# usage: build-python.sh VARIANT TARBALL DESTINATION
#
# Builds one variant of CPython and copies the install to DESTINATION. The
# build tree stays in the cache, keyed by release, compiler and flags, and sources are
# brought up to date by content, so a rebuild compiles only what has changed.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/common.sh"

(($# == 3)) || die "usage: build-python.sh VARIANT TARBALL DESTINATION"
variant=$1
tarball=$(realpath "$2")
destination=$(realpath -m "$3")

# The install is relocatable; this prefix is only where the package puts it.
prefix=/usr/lib/vmtally/python
optimize='-DNDEBUG -O3 -Wall'
quick='-DNDEBUG -Og -Wall'
pgo=(--enable-optimizations --with-lto)
# What a training run never reaches is compiled for size, so a few of its tests run again, counted.
again='-m test --pgo test_difflib test_json test_ordered_dict test_pprint test_xml_etree'
# shellcheck disable=SC2016  # CPython's Makefile expands it, to tell clang where profiles go
python='$(LLVM_PROF_FILE) ./python'
training="-m test --pgo && $python -Xvmtally=vm $again"
training+=" && $python -Xvmtally=events,bytecodes,allocs,memory -Xvmtally_by=stack,detail $again"
case ${variant/-refcounts/} in
stock | dispatch) flags=() ;;
stock-pgo | dispatch-pgo) flags=("${pgo[@]}") ;;
pystats) flags=(--enable-pystats) ;;
pystats-pgo)
    flags=(--enable-pystats "${pgo[@]}" "PROFILE_TASK=-m test --pgo && $python -Xpystats $again")
    ;;
probed) flags=(--enable-vmtally) ;;
probed-pgo) flags=(--enable-vmtally "${pgo[@]}" "PROFILE_TASK=$training") ;;
probed-debug) flags=(--enable-vmtally --with-pydebug) optimize='-g -Og -Wall' ;;
# Only tests use these, so they are built for a short wait, not for speed.
pystats-quick) flags=(--enable-pystats --without-ensurepip) optimize=$quick ;;
probed-quick) flags=(--enable-vmtally --without-ensurepip) optimize=$quick ;;
probed-shared)
    flags=(--enable-vmtally --enable-shared --disable-test-modules --without-ensurepip
        "LDFLAGS=-Wl,-rpath,'\$\$ORIGIN/../lib'")
    optimize=$quick
    ;;
*) die "unknown variant $variant" ;;
esac
if [[ $variant == probed-refcounts* ]]; then
    flags+=(CFLAGS_NODIST=-DVMTALLY_REFCOUNTS)
fi

compiler=${PYTHON_CC:-gcc}
key=$({ "$compiler" --version; cat "$tarball"; echo "$optimize ${flags[*]}"; } | sha256sum)
tree=$CACHE/$variant-${key:0:12}
log=$tree/build.log

# Nothing of the caller's make or Python may leak into CPython's build.
unset MAKEFLAGS MFLAGS MAKELEVEL CC CFLAGS CPPFLAGS LDFLAGS DESTDIR PREFIX VMTALLY
unset PYTHONHOME PYTHONPATH PYTHONDONTWRITEBYTECODE

# A digest of everything that we put into the tree.
inputs() {
    echo "$key"
    if [[ $variant == probed* ]]; then
        (cd "$ROOT" && find probes include scripts/build/patch-cpython.sh -type f \
            ! -path 'probes/agent/*' -print0 | sort -z | xargs -0 sha256sum)
    fi
}

# Unpacks and patches afresh, then copies over only the files that differ.
update_source() {
    local fresh=$tree/fresh
    rm -rf "$fresh"
    mkdir "$fresh"
    tar -xf "$tarball" -C "$fresh" --strip-components=1
    if [[ $variant == probed* ]]; then
        "$ROOT/scripts/build/patch-cpython.sh" "$fresh"
    elif [[ $variant == dispatch* ]]; then
        # Of all our changes, only the one that makes the dispatch shorter: see docs/vm.md.
        echo $'#undef INSTRUCTION_STATS\n#define INSTRUCTION_STATS(op) (opcode = op)' \
            >>"$fresh/Python/ceval_macros.h"
    fi
    if [[ -d $tree/src ]]; then
        rsync -rlp --checksum --delete --exclude=__pycache__ "$fresh/" "$tree/src/"
        rm -rf "$fresh"
    else
        mv "$fresh" "$tree/src"
    fi
}

compile() {
    mkdir -p "$tree/obj"
    cd "$tree/obj"
    if [[ ! Makefile -nt ../src/configure ]]; then
        ../src/configure --prefix="$prefix" CC="$compiler" OPT="$optimize" "${flags[@]}"
    fi
    local make=(make -j"$(nproc)" PYTHON_FOR_REGEN="${HOST_PYTHON:-python3}")
    # The training run gives the same profile without LTO, which is most of a build's time.
    if [[ $variant == *-pgo ]]; then
        "${make[@]}" profile-run-stamp CFLAGS_NODIST='-fno-lto -g0' LDFLAGS_NODIST=-fno-lto
    fi
    "${make[@]}"
}

# The library is installed and byte-compiled once; later runs renew the binaries. CPython's tests
# would be most of that work, so they are only copied.
stage() {
    cd "$tree/obj"
    if [[ -e $tree/staged ]]; then
        make altbininstall sharedinstall inclinstall DESTDIR="$tree/stage"
    else
        make install DESTDIR="$tree/stage" TESTSUBDIRS=
        rsync -a --exclude=__pycache__ ../src/Lib/test "$tree/stage$prefix"/lib/python3.*/
        touch "$tree/staged"
    fi
}

# Makes pip and the other scripts find the interpreter beside them, wherever
# that is. To Python, the two lines after the first are a string.
relocate_scripts() {
    local script
    for script in "$tree/stage$prefix"/bin/*; do
        if [[ ! -L $script && $(head -c 64 "$script" | tr -d '\0' | head -n 1) == '#!'*python* ]]; then
            sed -i -f - "$script" <<'END'
1c\
#!/bin/sh\
"""exec" "$(dirname "$(realpath "$0")")/python3" "$0" "$@"\
"""
END
        fi
    done
}

mkdir -p "$tree"
exec 9>"$tree/lock"
flock 9
wanted=$(inputs | sha256sum)
if [[ $(cat "$tree/built" 2>/dev/null) != "$wanted" ]]; then
    rm -f "$tree/built" "$log"
    # A profile fits only the sources that it was taken from.
    if [[ $variant == *-pgo ]]; then
        rm -rf "$tree/obj"
    fi
    say CPYTHON "$variant (the first build takes some minutes)"
    logged "$log" "preparing $variant" update_source
    logged "$log" "compiling $variant" compile
    logged "$log" "installing $variant" stage
    echo "$wanted" >"$tree/built"
fi
relocate_scripts
mkdir -p "$destination"
rsync -a --delete "$tree/stage$prefix/" "$destination/"
touch "$destination/bin/python3"
