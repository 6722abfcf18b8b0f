#!/bin/sh
# Builds a Debian Trixie root with real picamera2 and libcamera's virtual camera. Run it as root.
set -eu
root=${1:?usage: build-root.sh ROOT PYTHON}
python=${2:?usage: build-root.sh ROOT PYTHON}
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
export DEBIAN_FRONTEND=noninteractive

command -v debootstrap >/dev/null || { apt-get update && apt-get install -y debootstrap; }
[ -x "$root/usr/bin/apt-get" ] || debootstrap --variant=minbase trixie "$root" "$mirror"
echo "deb $mirror trixie-backports main" >"$root/etc/apt/sources.list.d/backports.list"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
chroot "$root" apt-get update
chroot "$root" apt-get install -y --no-install-recommends python3-numpy python3-pil python3-prctl \
    python3-piexif python3-jsonschema python3-tqdm python3-libarchive-c python3-pytest python3-psutil
chroot "$root" apt-get install -y --no-install-recommends -t trixie-backports python3-libcamera libcamera-ipa

# Without dependencies, so that Debian's numpy stays, as it must on a Pi.
"$python" -m pip install --upgrade --target "$root/opt/py" --python-version 3.13 --only-binary :all: --no-deps \
    picamera2==0.3.38 simplejpeg videodev2 av OpenEXR \
    opencv-python-headless msgspec tomlkit gpiozero colorzero ai-edge-litert flatbuffers typing_extensions
"$python" -m pip install --upgrade --target "$root/opt/py" --no-deps --no-compile PiDNG
touch "$root/.built"
