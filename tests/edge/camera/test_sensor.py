from pathlib import Path

import pytest

from edge.camera.frame import CameraError
from edge.camera.sensor import prepare_sensor
from edge.config.camera import CameraSettings

SWITCH = "sys/module/imx296/parameters/trigger_mode"


def test_the_sensor_is_cropped_for_strips_and_set_back_for_area_mode(root):
    assert prepare_sensor(CameraSettings(mode_name="line-scan"), root)
    assert prepare_sensor(CameraSettings(), root)
    assert (root / "bin/calls").read_text().splitlines() == [
        f"-d {root}/dev/media2 --set-v4l2 'imx296 11-001a':0 [fmt:SBGGR10_1X10/1456x96 crop:(0,496)/1456x96]",
        f"-d {root}/dev/media2 --set-v4l2 'imx296 11-001a':0 [fmt:SBGGR10_1X10/1456x1088 crop:(0,0)/1456x1088]",
    ]


def test_the_trigger_is_switched_on_for_its_mode(root):
    prepare_sensor(CameraSettings(mode_name="external-trigger"), root)
    assert (root / SWITCH).read_text() == "1"


def test_a_trigger_left_on_is_switched_off(root):
    (root / SWITCH).write_text("1\n")
    prepare_sensor(CameraSettings(), root)
    assert (root / SWITCH).read_text() == "0"


def test_a_trigger_that_cannot_be_switched_names_the_command(root, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "write_text", refuse)
    with pytest.raises(CameraError, match=r"echo 1 \| sudo tee"):
        prepare_sensor(CameraSettings(mode_name="external-trigger"), root)


def test_another_sensor_is_left_alone_but_cannot_be_triggered(root):
    (root / SWITCH).unlink()
    assert not prepare_sensor(CameraSettings(), root)
    with pytest.raises(CameraError, match="needs the Global Shutter camera"):
        prepare_sensor(CameraSettings(mode_name="external-trigger"), root)


def test_a_size_beyond_the_sensor_and_a_missing_tool_are_refused(root):
    for width in (76, 1920):
        with pytest.raises(CameraError, match="from 80 wide up to 1456x1088"):
            prepare_sensor(CameraSettings(width=width), root)
    (root / "bin/media-ctl").unlink()
    with pytest.raises(CameraError, match="v4l-utils"):
        prepare_sensor(CameraSettings(), root)
