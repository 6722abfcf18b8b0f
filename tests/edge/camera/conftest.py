"""The files and the media-ctl of a Pi 4 with a Global Shutter camera."""

import pytest

from edge.config import board

MEDIA_CTL = """#!/bin/sh
case "$*" in
*media2\\ -p) echo '- entity 1: csi2 (8 pads, 8 links)
	pad0: Sink
		[stream:0 fmt:SRGGB10_1X10/640x480 field:none]
		<- "imx296 11-001a":0 [ENABLED,IMMUTABLE]
- entity 16: imx296 11-001a (1 pad, 1 link, 0 routes)
             type V4L2 subdev subtype Sensor flags 0
	pad0: Source
		[stream:0 fmt:'"$SENSOR_CODE"'/1456x1088 field:none';;
*-p) echo '- entity 1: pispbe (10 pads, 10 links)';;
*) echo "$*" >> "${0%/*}/calls";;
esac
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name, text in {
        "sys/module/imx296/parameters/trigger_mode": "0\n",
        "dev/media0": "",
        "dev/media2": "",
        "bin/media-ctl": MEDIA_CTL,
        "bin/calls": "",
        "proc/device-tree/compatible": "raspberrypi,4-model-b\0brcm,bcm2711\0",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/media-ctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("SENSOR_CODE", "SBGGR10_1X10")
    monkeypatch.setenv("LIBCAMERA_RPI_CONFIG_FILE", "")
    monkeypatch.setattr(board, "COMPATIBLE", tmp_path / "proc/device-tree/compatible")
    return tmp_path
