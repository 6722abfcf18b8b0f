#!/bin/sh
# Copies the code into the root that build-root.sh made, and runs the checks there.
# Its /proc is mounted in a namespace of its own, which ends with the checks.
set -eu
root=${1:?usage: run.sh ROOT PYTHON [PYTEST OPTIONS]}
python=${2:?usage: run.sh ROOT PYTHON [PYTEST OPTIONS]}
shift 2

rm -rf "$root/tilegate"
mkdir -p "$root/tilegate"
cp -r edge deploy tests "$root/tilegate"
"$python" -m tests.rigs.camera.footage "$root"
exec unshare --mount --mount-proc="$root/proc" chroot "$root" env -i -C /tilegate PATH=/usr/bin \
    PYTHONPATH=/tilegate:/tilegate/tests/rigs/camera/shims:/opt/py LIBCAMERA_LOG_LEVELS='*:FATAL' \
    python3 -m pytest --noconftest --import-mode=importlib -v -s -W ignore::DeprecationWarning \
    tests/rigs/camera/camera_checks.py tests/rigs/camera/daemon_checks.py "$@"
