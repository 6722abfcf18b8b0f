"""The device's package on arm64 under qemu-user: installed from a kit by the installer's own steps.

MAGNETIC_MODEL may name a model of the magnetic tiles, to save training one.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from deploy.install.machine import Machine
from deploy.install.release import Release
from edge.cli import main
from edge.station.inspector import Inspector

RIGS = Path(os.environ.get("RIGS", "/var/tmp/tilegate-rigs"))
NEAR_THRESHOLD = 0.05


class Emulated(Machine):
    """There is no binfmt, so each command goes through qemu, and can start no other."""

    def execute(self, command):
        root = str(self.path("/"))
        inside = [word.replace(root, "") for word in command]
        qemu = ["unshare", "--net", shutil.which("chroot"), root, "/qemu", "-cpu", "cortex-a72"]
        environment = {"PATH": "/usr/bin", "HOME": "/root", "LANG": "C.UTF-8", "PIP_COMPILE": "false"}
        return subprocess.run([*qemu, *inside], env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    assert main(["deploy", "kit", "-o", str(folder / "kit.pyz")]) == 0
    zipfile.ZipFile(folder / "kit.pyz").extractall(folder)
    return folder / "wheels"


@pytest.fixture(scope="module")
def magnetic(shared, tmp_path_factory):
    """The model, the pictures, and the workstation's verdict on each."""
    model = os.environ.get("MAGNETIC_MODEL") or str(tmp_path_factory.mktemp("model") / "magnetic.tilegate")
    if "MAGNETIC_MODEL" not in os.environ:
        assert main(["train", str(shared / "data/magnetic-tile"), "-o", model]) == 0
    pictures = shared / "data/magnetic-tile/images"
    command = [sys.executable, "-m", "edge", "classify", model, pictures, "--json"]
    return model, pictures, verdicts(subprocess.run(command, capture_output=True, check=True).stdout)


def verdicts(output):
    return {Path(line["file"]).parts[-2:]: line for line in map(json.loads, output.splitlines())}


@pytest.mark.parametrize(
    ("suite", "python", "numpy", "runtime"),
    [("bookworm", "3.11", "1.24.2", "tflite-runtime"), ("trixie", "3.13", "2.2.4", "LiteRT")],
    ids=["bookworm", "trixie"],
)
def test_it_installs_and_gives_the_workstation_s_verdicts(wheels, magnetic, suite, python, numpy, runtime):
    model, pictures, here = magnetic
    pi = Emulated(RIGS / f"arm64-{suite}")
    for folder in ("/opt/tilegate", "/rig"):
        shutil.rmtree(pi.path(folder), ignore_errors=True)
    shutil.copytree(wheels, pi.path("/rig/wheels"))
    shutil.copytree(pictures, pi.path("/rig/tiles"))
    shutil.copy(model, pi.path("/rig/model.tilegate"))
    release = Release(pi, pi.path("/rig/wheels"))
    release.build()

    tilegate = [str(release.python), str(release.folder / "bin/tilegate")]
    pi.write(
        "/rig/line.toml",
        pi.run(*tilegate, "config")
        .replace("# [mock]", "[mock]")
        .replace('# folder = "tiles"', 'folder = "tiles"'),
    )
    report = pi.execute([*tilegate, "doctor", "-c", "/rig/line.toml", "--json"])
    found = {line["check"]: line for line in map(json.loads, report.stdout.splitlines())}
    libraries = found["runtime"]["found"]
    assert (
        libraries.startswith(f"Python {python}.") and f"numpy {numpy}," in libraries and runtime in libraries
    )
    assert found["model"]["level"] == "ok", report.stderr
    pi.run(
        release.python,
        "-c",
        "import edge.console.server, edge.daemon.daemon, edge.plant.modbus, edge.plant.mqtt",
    )

    there = verdicts(pi.run(*tilegate, "classify", "/rig/model.tilegate", "/rig/tiles", "--json"))
    assert there.keys() == here.keys()
    threshold = Inspector(model).manifest.threshold
    moved = [abs(there[tile]["score"] - here[tile]["score"]) for tile in here]
    differing = [tile for tile in here if there[tile]["reject"] != here[tile]["reject"]]
    print(
        f"\n{suite}: {libraries} {len(differing)} of {len(here)} verdicts differ; threshold {threshold:.3f}"
    )
    print(f"{sum(step > 1e-6 for step in moved)} scores differ, by at most {max(moved):.4f}")
    for tile in differing:
        print(f"  {'/'.join(tile)}: {here[tile]['score']:.3f} here, {there[tile]['score']:.3f} there")
    scores = [side[tile]["score"] for tile in differing for side in (here, there)]
    assert all(abs(score - threshold) <= NEAR_THRESHOLD for score in scores)
    assert len(differing) <= len(here) / 100
