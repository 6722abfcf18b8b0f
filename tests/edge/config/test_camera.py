import subprocess
import sys

import msgspec
import pytest

from edge.config.camera import CameraSettings


@pytest.mark.parametrize(
    ("settings", "rate"), [({}, 60.4), ({"mode_name": "line-scan"}, 535.7), ({"frame_rate": 30}, 30)]
)
def test_the_frame_rate_is_the_sensor_s_best_unless_named(settings, rate):
    assert 1e9 / CameraSettings(**settings).period_ns == pytest.approx(rate, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure_us": 0}, "exposure_us"),  # libcamera would take zero for automatic
        ({"gain": 0}, "gain"),
        ({"mode": "line-scan", "exposure_us": 2000}, "longer than a frame"),
        ({"mode": "line-scan", "travel": "left"}, "quarter turn"),
        ({"exposure": 100}, "unknown field"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert(settings, CameraSettings)


def test_the_controller_can_read_them_without_numpy():
    code = "import sys, edge.config.camera, edge.camera.frame; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
