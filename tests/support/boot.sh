#!/bin/bash
# usage: boot.sh FOLDER [INSIDE OUTSIDE]...
#
# The first process of a support.machine.Machine, in namespaces of its own. It lays a writable
# layer in memory over the root file system, and starts systemd there with nothing enabled.
# Each file or folder OUTSIDE appears, read-only, at INSIDE.
set -euo pipefail

(($$ == 1)) || { echo "boot.sh must be the first process of a PID namespace" >&2; exit 1; }
layer=${1:?}
root=$layer/root
shift

mount -t tmpfs -o mode=755 layer "$layer"
mkdir "$layer"/{upper,work,root}
mount -t overlay -o "lowerdir=/,upperdir=$layer/upper,workdir=$layer/work" root "$root"
cd "$root"
for folder in dev run home usr/local etc/systemd/system etc/sudoers.d var/lib/apt/lists; do
    mount -t tmpfs -o mode=755 empty "$folder"
done
mount -t tmpfs -o mode=1777 empty tmp

# The kernel's settings and devices are the real machine's, so they are read-only or absent.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sys sys
mount -t cgroup2 cgroup sys/fs/cgroup
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 pts dev/pts
ln -s pts/ptmx dev/ptmx

while (($#)); do
    mkdir -p "./${1%/*}"
    if [[ -d $2 ]]; then mkdir "./$1"; else touch "./$1"; fi
    mount --bind -o ro "$2" "./$1"
    shift 2
done

pivot_root . mnt
umount --lazy /mnt
cd /

# Only the journal starts. A container image forbids packages to touch services, and the index
# of man pages takes long to update.
rm -rf usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators \
    usr/sbin/policy-rc.d var/lib/man-db/auto-update var/log/journal var/lib/prometheus
mkdir etc/systemd/system/sockets.target.wants
ln -s /usr/lib/systemd/system/systemd-journald.socket etc/systemd/system/sockets.target.wants/
ln -s /dev/null etc/systemd/system/systemd-journald-audit.socket
systemd-id128 new >etc/machine-id
echo machine >etc/hostname
echo 127.0.0.1 localhost machine >etc/hosts

echo booting
exec env -i container=test /usr/lib/systemd/systemd --unit=multi-user.target
