#!/bin/sh
# Builds a blank Debian Bookworm that boots in a VM: systemd, sshd, Python, and the user `pi`. Run it as root.
set -eu
folder=${1:?usage: build-root.sh FOLDER}
root=$folder/root
export DEBIAN_FRONTEND=noninteractive

mkdir -p "$folder"
[ -x "$root/usr/bin/apt-get" ] \
    || debootstrap --variant=minbase bookworm "$root" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
# Neither pip nor python3-venv: a kit must do without them.
unshare --mount --mount-proc="$root/proc" chroot "$root" apt-get install -y --no-install-recommends \
    systemd systemd-sysv udev dbus sudo procps openssh-server python3 python3-numpy linux-image-cloud-amd64 \
    tiny-initramfs
chroot "$root" apt-get clean
rm "$root/usr/sbin/policy-rc.d"

chroot "$root" sh -c 'id pi || useradd --create-home --shell /bin/bash --password "*" pi'
echo 'pi ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/pi"
[ -f "$folder/key" ] || ssh-keygen -q -t ed25519 -N '' -f "$folder/key"
install -D -m 644 "$folder/key.pub" "$root/home/pi/.ssh/authorized_keys"
echo line1 >"$root/etc/hostname"
echo '127.0.0.1 localhost line1' >"$root/etc/hosts"
printf '[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\n' >"$root/etc/systemd/network/wired.network"
systemctl --root="$root" enable systemd-networkd.service
mkdir -p "$root/boot/firmware"
printf 'camera_auto_detect=1\n[pi4]\narm_boost=1\n' >"$root/boot/firmware/config.txt"

chroot "$root" sh -c 'mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk $(ls /lib/modules)'
touch "$folder/.built"
