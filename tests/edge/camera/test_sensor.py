import os
from pathlib import Path

import pytest

from edge.camera.frame import CameraError
from edge.camera.sensor import prepare_sensor
from edge.config.camera import CameraSettings

SWITCH = "sys/module/imx296/parameters/trigger_mode"
MEDIA_CTL = """#!/bin/sh
case "$*" in
*media2\\ -p) echo '- entity 1: csi2 (8 pads, 8 links)
	pad0: Sink
		[stream:0 fmt:SRGGB10_1X10/640x480 field:none]
		<- "imx296 11-001a":0 [ENABLED,IMMUTABLE]
- entity 16: imx296 11-001a (1 pad, 1 link, 0 routes)
             type V4L2 subdev subtype Sensor flags 0
	pad0: Source
		[stream:0 fmt:Y10_1X10/1456x1088 field:none';;
*-p) echo '- entity 1: pispbe (10 pads, 10 links)';;
*) echo "$*" >> "${0%/*}/calls";;
esac
"""


@pytest.fixture
def pi(tmp_path, monkeypatch):
    files = {SWITCH: "0\n", "dev/media0": "", "dev/media2": "", "bin/media-ctl": MEDIA_CTL}
    for name, text in (
        files | {"proc/device-tree/compatible": "raspberrypi,5-model-b\0brcm,bcm2712\0"}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/media-ctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("LIBCAMERA_RPI_CONFIG_FILE", "")
    return tmp_path


def test_the_sensor_is_cropped_for_strips_and_set_back_for_area_mode(pi):
    assert prepare_sensor(CameraSettings(mode_name="line-scan"), pi)
    assert prepare_sensor(CameraSettings(), pi)
    assert (pi / "bin/calls").read_text().splitlines() == [
        f"-d {pi}/dev/media2 --set-v4l2 'imx296 11-001a':0 [fmt:Y10_1X10/1456x96 crop:(0,496)/1456x96]",
        f"-d {pi}/dev/media2 --set-v4l2 'imx296 11-001a':0 [fmt:Y10_1X10/1456x1088 crop:(0,0)/1456x1088]",
    ]


@pytest.mark.parametrize(("chip", "target"), [("bcm2712", "pisp"), ("bcm2711", "bcm2835")])
def test_a_triggered_camera_gets_a_timeout_of_weeks(pi, chip, target):
    (pi / "proc/device-tree/compatible").write_text(f"brcm,{chip}\0")
    prepare_sensor(CameraSettings(mode_name="external-trigger"), pi)
    assert (pi / SWITCH).read_text() == "1"
    text = Path(os.environ["LIBCAMERA_RPI_CONFIG_FILE"]).read_text()
    assert f"target: {target}\n" in text
    assert 14 * 86_400_000 < int(text.split("camera_timeout_value_ms:")[1]) < 2**31


def test_a_trigger_left_on_is_switched_off(pi):
    (pi / SWITCH).write_text("1\n")
    prepare_sensor(CameraSettings(), pi)
    assert (pi / SWITCH).read_text() == "0"


def test_a_trigger_that_cannot_be_switched_names_the_command(pi, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "write_text", refuse)
    with pytest.raises(CameraError, match=r"echo 1 \| sudo tee"):
        prepare_sensor(CameraSettings(mode_name="external-trigger"), pi)


def test_another_sensor_is_left_alone_but_cannot_be_triggered(pi):
    (pi / SWITCH).unlink()
    assert not prepare_sensor(CameraSettings(), pi)
    with pytest.raises(CameraError, match="needs the Global Shutter camera"):
        prepare_sensor(CameraSettings(mode_name="external-trigger"), pi)


def test_a_size_beyond_the_sensor_and_a_missing_tool_are_refused(pi):
    with pytest.raises(CameraError, match="up to 1456x1088"):
        prepare_sensor(CameraSettings(width=1920), pi)
    (pi / "bin/media-ctl").unlink()
    with pytest.raises(CameraError, match="v4l-utils"):
        prepare_sensor(CameraSettings(), pi)
