import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from deploy import places
from deploy.install.drivers import NEEDS
from edge.cli import COMMANDS
from edge.config import DEFAULT_PATH, RUNTIME_FOLDER
from edge.config.camera import Driver
from edge.daemon.daemon import PRIORITY

UNIT = Path(__file__).parents[2] / "systemd/tilegate.service"
SETTINGS = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if line[:1].isalpha())


@pytest.mark.parametrize("driver", get_args(Driver))
def test_systemd_has_nothing_to_say_about_the_unit(tmp_path, driver):
    program = shlex.split(SETTINGS["ExecStart"])[0]
    (tmp_path / UNIT.name).write_text(NEEDS[driver].unit.replace(program, sys.executable))
    # It exits with 0 even for a misspelt key.
    done = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / UNIT.name], capture_output=True, check=True
    )
    assert done.stdout + done.stderr == b""


def test_every_device_group_that_a_module_makes_is_there_before_the_start():
    """systemd drops a group that /proc/devices lacks. None stands for a part of the Pi's kernel itself."""
    module_of = {"gpiochip": None, "dma_heap": None, "input": None, "video4linux": "videodev", "media": "mc"}

    def values(key):
        return " ".join(re.findall(rf"^{key}=(.*)", UNIT.read_text(), re.MULTILINE))

    modules = {module_of[group] for group in re.findall(r"char-(\S+)", values("DeviceAllow"))} - {None}
    units = {f"modprobe@{module}.service" for module in modules}
    assert units and units <= set(values("Wants").split()) & set(values("After").split())


def test_the_unit_and_the_code_agree():
    assert shlex.split(SETTINGS["ExecStart"])[1:] == ["run", "--config", str(DEFAULT_PATH)]
    _, command, _, copy = shlex.split(SETTINGS["ExecStopPost"])
    assert (command in COMMANDS, shlex.split(SETTINGS["ExecStartPre"])[1:]) == (
        True,
        [str(DEFAULT_PATH), copy],
    )
    assert SETTINGS["WorkingDirectory"] == f"/run/{SETTINGS['RuntimeDirectory']}" == str(RUNTIME_FOLDER)
    assert int(SETTINGS["LimitRTPRIO"]) >= PRIORITY
    assert shlex.split(SETTINGS["ExecStart"])[0] == str(places.VENV / "bin/tilegate")
    assert (SETTINGS["User"], *SETTINGS["SupplementaryGroups"].split()) == (
        places.USER,
        *places.DEVICE_GROUPS,
    )
    assert (f"/var/lib/{SETTINGS['StateDirectory']}", str(DEFAULT_PATH)) == (
        str(places.STATE),
        str(places.CONFIG),
    )
