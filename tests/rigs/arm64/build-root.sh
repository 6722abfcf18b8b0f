#!/bin/sh
# Unpacks Debian's arm64 Python and numpy for qemu-user. Nothing is run, so it needs no binfmt. Run it as root.
set -eu
root=${1:?usage: build-root.sh ROOT SUITE}
suite=${2:?usage: build-root.sh ROOT SUITE}

rm -rf "$root"
debootstrap --foreign --arch=arm64 --variant=minbase --include=python3,python3-numpy \
    "$suite" "$root" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}"
for package in "$root"/var/cache/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
done
# What update-alternatives would have done.
libraries=$root/usr/lib/aarch64-linux-gnu
ln -sf blas/libblas.so.3 lapack/liblapack.so.3 "$libraries"

# debootstrap leaves a link to this machine's /proc, and LiteRT crashes on an x86 cpuinfo.
[ ! -L "$root/proc" ] || unlink "$root/proc"
mkdir -p "$root/proc"
cp "$(dirname "$0")/cortex-a72-cpuinfo" "$root/proc/cpuinfo"
cp "$(command -v qemu-aarch64-static)" "$root/qemu"
touch "$root/.built"
