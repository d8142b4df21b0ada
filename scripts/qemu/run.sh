#!/bin/bash
# usage: run.sh COMMAND...
#
# Runs COMMAND as root on Debian 12's Linux 6.1 in QEMU, in the current folder,
# and exits with its status. The guest sees this machine's files read-only,
# under a writable layer in its own memory. It has no network but loopback.
# QEMU_ACCEL=kvm is much faster where it works; nested KVM can hang.
# DEBIAN_SUITE=trixie takes that release's kernel instead. QEMU_CPUS is 2 unless it is set.
set -euo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/../build/common.sh"

(($#)) || die "usage: run.sh COMMAND..."
suite=${DEBIAN_SUITE:-bookworm}
kernel=$CACHE/linux-$suite
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fetch_kernel() (
    local package release
    cd "$scratch"
    debian_archive deb "$suite" || die "cannot read the package list of $suite"
    package=$(apt-cache "${apt_options[@]}" depends linux-image-amd64 |
        awk '/Depends: linux-image-/ { print $2 }')
    release=${package#linux-image-}
    say FETCH "$package"
    apt-get -qq "${apt_options[@]}" download "$package"
    dpkg-deb -x ./*.deb image
    # Debian 13 keeps its modules under /usr, compressed.
    [[ -d image/lib ]] || ln -s usr/lib image/lib
    /usr/sbin/depmod -b image "$release"
    mkdir -p kernel/modules
    /usr/sbin/modprobe -d image -S "$release" --show-depends -a \
        virtio_pci 9pnet_virtio 9p overlay loop btrfs ext4 |
        grep -v crc32c-intel |
        awk '$1 == "insmod" && !seen[$2]++ { printf "%s kernel/modules/%02d.ko\n", $2, NR }' |
        while read -r module copy; do xz -dcf "$module" >"$copy"; done
    cp "image/boot/vmlinuz-$release" kernel/vmlinuz
    mv kernel "$kernel"
)

make_initramfs() {
    local root=$scratch/root
    mkdir -p "$root/bin"
    cp "$(command -v busybox)" "$root/bin/"
    cp -r "$kernel/modules" "$ROOT/scripts/qemu/init" "$root/"
    printf 'cd %q && exec %s\n' "$PWD" "${*@Q}" >"$root/command"
    (cd "$root" && find . | cpio --quiet -o -H newc) >"$scratch/initramfs"
}

mkdir -p "$CACHE"
[[ -d $kernel ]] || fetch_kernel
make_initramfs "$@"
qemu-system-x86_64 -accel "${QEMU_ACCEL:-tcg}" -smp "${QEMU_CPUS:-2}" -m 4G \
    -nodefaults -display none -no-reboot -kernel "$kernel/vmlinuz" -initrd "$scratch/initramfs" \
    -append 'console=ttyS0 quiet loglevel=3 panic=-1 mitigations=off' \
    -serial stdio -serial "file:$scratch/status" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null
status=$(tr -dc 0-9 <"$scratch/status")
[[ -n $status ]] || die "the guest stopped before the command ended"
exit "$status"
