import subprocess
import sys

import msgspec
import pytest

from edge.config.camera import CameraSettings, SizeSettings
from edge.config.line import EncoderSettings
from edge.config.recipe import for_product, product_of
from edge.terms.errors import TilegateError
from tests.edge.line.bench import line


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


LINES = {"driver": "genicam", "mode_name": "line-scan", "trigger_source": "Line1", "mm_per_line": 0.2}
ENCODER = EncoderSettings(pin=27, mm_per_edge=2)


def test_a_line_camera_s_frames_come_as_the_belt_s_top_speed_says():
    camera = CameraSettings(**LINES, strip_rows=100, exposure_us=200)
    assert line(camera=camera, encoder=ENCODER).camera.period_ns == 20_000_000


@pytest.mark.parametrize(
    ("changes", "encoder", "message"),
    [
        ({"exposure_us": 201}, ENCODER, r"longer than a line at speed_mm_s \(200 us\)"),
        ({"strip_rows": 400}, ENCODER, "more than a third of a tile"),
        ({"mm_per_line": None}, ENCODER, "needs mm_per_line"),
        ({"trigger_source": ""}, ENCODER, "mm_per_line is for a line camera"),
        ({"driver": "picamera2"}, ENCODER, 'is for driver = "genicam"'),
        ({"number": 1}, ENCODER, "with `device`"),
        ({"features": ("Gamma 1",)}, ENCODER, "Name=Value"),
        ({}, None, r"needs \[encoder\] too"),
    ],
)
def test_a_line_camera_that_cannot_work_is_refused(changes, encoder, message):
    size = SizeSettings(width_mm=100, length_mm=100)
    with pytest.raises(ValueError, match=message):
        line(camera=CameraSettings(**LINES | {"exposure_us": 100} | changes), encoder=encoder, size=size)


def test_a_recipe_cannot_outvote_the_one_shot_and_paces_a_line_camera_anew():
    triggered = line(camera=CameraSettings(mode_name="external-trigger"))
    assert for_product(triggered, "x", product_of('{"camera": {"gain": 2}}')).camera.gain == 2
    with pytest.raises(TilegateError, match="the one-shot sets"):
        for_product(triggered, "x", product_of('{"camera": {"exposure_us": 100}}'))
    lines = {"driver": "genicam", "mode_name": "line-scan", "trigger_source": "Line1", "mm_per_line": 0.2}
    scanned = line(camera=CameraSettings(exposure_us=100, **lines), encoder=ENCODER)
    slow = product_of('{"camera": {"exposure_us": 700}, "belt": {"speed_mm_s": 250}}')
    assert for_product(scanned, "x", slow).camera.longest_us == pytest.approx(800)
