"""A copy of the blank Debian for each use, and a kit to install in it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from edge.cli import main

RIG = Path(os.environ.get("SYSTEMD_RIG", "/var/tmp/tilegate-rigs/systemd"))


class Root:
    """Its /proc is mounted in a namespace that ends with each command."""

    def __init__(self, path):
        self.path = path
        subprocess.run(["cp", "-a", RIG / "root", path], check=True)

    def run(self, script, network=False):
        index = [f"{name}={os.environ[name]}" for name in ("PIP_INDEX_URL", "PIP_CERT") if name in os.environ]
        command = ["unshare", "--mount", f"--mount-proc={self.path}/proc", *([] if network else ["--net"])]
        command += ["chroot", self.path, "env", "-i", "PATH=/usr/local/bin:/usr/bin:/usr/sbin", *index]
        done = subprocess.run([*command, "sh", "-ec", script], stdout=subprocess.PIPE, text=True)
        print(done.stdout)
        assert done.returncode == 0, script
        return done.stdout


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = Root(tmp_path_factory.mktemp("debian") / "root")
    yield root
    shutil.rmtree(root.path)


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    path = tmp_path_factory.mktemp("kit") / "kit.pyz"
    assert main(["deploy", "kit", "-o", str(path), "--os", "bookworm", "--machine", "x86_64"]) == 0
    return path
