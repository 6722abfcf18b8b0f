import json

import msgspec
import numpy as np
import pytest
from msgspec.structs import astuple

from edge.camera.frame import Identity
from edge.config.camera import CameraSettings, SizeSettings
from edge.station.optics import Optics
from edge.terms.errors import TilegateError
from edge.vision.calibration import Calibration, EmptyBelt, write_calibration
from edge.vision.locate import NO_TILE
from tests.edge.vision.scenes import in_uneven_light, rectangle, scene

SIZE = SizeSettings(width_mm=200, length_mm=150, tolerance_mm=1, squareness_mm=1)
CORNERS = rectangle((320, 240), (400, 300), 4)


def optics(size=None, **settings):
    return Optics(CameraSettings(**{"width": 640, "height": 480} | settings), size)


def test_a_plain_frame_is_an_empty_belt_from_a_camera_and_a_cropped_tile_from_a_folder():
    plain = scene(belt=190)
    assert optics().see(plain).problem == NO_TILE
    assert optics(folder="tiles", mode_name="free-running", mm_per_px=1).see(plain).problem == NO_TILE
    located = optics(folder="tiles").see(plain)
    assert located.problem == ""
    assert np.array_equal(located.tile, plain)


@pytest.mark.parametrize("size_px", [(400, 300), (300, 400)])
def test_a_tile_is_measured_either_way_round(size_px):
    located = optics(SIZE, mm_per_px=0.5).see(scene(rectangle((320, 240), size_px, 4)))
    assert located.problem == ""
    assert astuple(located.size) == pytest.approx((150, 200, 0), abs=0.3)


@pytest.mark.parametrize(
    ("nudges", "problem"),
    [
        ([0, -3, -3, 0], "a side measures 198.6 mm, not 200 ± 1"),
        ([0, 3, -3, 0], "a side measures 201.6 mm"),
        ([3, 3, 0, 0], "the diagonals differ by 2."),
    ],
    ids=["short", "tapered", "leaning"],
)
def test_a_tile_out_of_tolerance_has_a_problem(nudges, problem):
    corners = CORNERS + np.outer(nudges, (1, 0))
    assert problem in optics(SIZE, mm_per_px=0.5).see(scene(corners)).problem


def test_a_tile_that_cannot_be_measured_is_not_taken_to_be_in_tolerance():
    assert "no belt" in optics(SIZE, mm_per_px=0.5, folder="tiles").see(scene(belt=190)).problem


@pytest.mark.parametrize(
    "settings", [{"size": SIZE}, {"mode_name": "line-scan"}, {"mode_name": "free-running"}]
)
def test_what_needs_a_scale_says_how_to_get_one(settings):
    with pytest.raises(TilegateError, match="calibrate scale"):
        optics(**settings)


@pytest.mark.parametrize(("glaze", "belt"), [(190, 30), (60, 230), ((90, 120, 200), (30, 30, 30))])
@pytest.mark.parametrize("travel", ["down", "left"])
def test_a_glance_tells_a_tile_from_an_empty_belt_in_uneven_light(glaze, belt, travel):
    def shows(*tiles):
        return optics(travel=travel).shows_tile(in_uneven_light(scene(*tiles, glaze=glaze, belt=belt)))

    assert shows(CORNERS)
    assert shows(rectangle((300, 250), (70, 70)))
    assert not shows()
    assert not shows(rectangle((320, 240), (12, 12)), rectangle((60, 60), (100, 100)))


def recorded(**settings):
    return json.loads(msgspec.json.encode(optics(**settings).record))


def test_a_model_fits_its_own_camera_however_triggered_and_one_with_no_record_fits_any():
    optics(mode_name="external-trigger", mm_per_px=0.501).check_model(
        recorded(mm_per_px=0.5), needs_colour=False
    )
    optics(exposure_us=100).check_model(None, needs_colour=False)
    with pytest.raises(TilegateError, match="colour = true"):
        optics().check_model(None, needs_colour=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure_us": 400}, "exposure_us was 500 and is now 400"),
        ({"gain": 2}, "gain was 1 and is now 2"),
        ({"colour": True}, "colour was false and is now true"),
        ({"mode_name": "line-scan"}, "line_scan was false"),
        ({"mm_per_px": 0.6}, "mm_per_px was 0.5 and is now 0.6"),
    ],
)
def test_a_model_from_other_settings_is_refused(settings, message):
    with pytest.raises(TilegateError, match=message):
        optics(**{"mm_per_px": 0.5} | settings).check_model(recorded(mm_per_px=0.5), needs_colour=False)


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2}, "Update tilegate"), ({"gain": "x"}, "damaged")]
)
def test_a_newer_or_damaged_record_is_refused(change, message):
    with pytest.raises(TilegateError, match=message):
        optics().check_model(recorded() | change, needs_colour=False)


def test_a_calibration_s_scale_outranks_the_setting_and_it_fits_only_its_own_frames(tmp_path):
    path = tmp_path / "calibration.json"
    write_calibration(path, Calibration(width=640, height=480, colour=False, mm_per_px=0.25))
    calibrated = optics(calibration=str(path), mm_per_px=1)
    assert calibrated.mm_per_px == 0.25
    assert "differs in size" in calibrated.see(scene(size=(320, 240))).problem
    with pytest.raises(TilegateError, match="is for 640x480 in grey"):
        optics(calibration=str(path), colour=True)


FRAME = '"format": 1, "width": 640, "height": 480, "colour": false'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no calibration at"),
        ("", "not a calibration"),
        ("{" + FRAME, "not a calibration"),
        ('{"format": 2, "width": []}', "Update tilegate"),
        ("{" + FRAME + ', "mm_per_px": -1}', "mm_per_px"),
        ("{" + FRAME + ', "flat": {"columns": 2, "rows": 2, "gains": [1]}}', "wrong number"),
        (" " * 5_000_000, "too large"),
    ],
    ids=lambda value: (value or "")[:20],
)
def test_a_bad_calibration_file_gets_a_message(tmp_path, text, message):
    path = tmp_path / "calibration.json"
    if text is not None:
        path.write_text(text)
    with pytest.raises(TilegateError, match=message):
        optics(calibration=str(path))


@pytest.mark.parametrize(
    ("lighting", "relit", "holds"),
    [(None, False, True), (None, True, False), ((250, 1, 2, 2), False, False), ((500, 1, 2, 2), True, True)],
)
def test_the_empty_belt_s_look_holds_only_in_the_light_that_it_was_stored_in(lighting, relit, holds):
    stored = EmptyBelt((30,), 4, [30] * 128, lighting)
    calibration = Calibration(width=640, height=480, colour=False, belt=stored)
    seeing = Optics(CameraSettings(width=640, height=480), None, calibration, relit=relit)
    assert (seeing.belt is not None) == holds
    assert (seeing.see(scene(CORNERS, belt=110)).problem == "") != holds


def test_a_model_from_another_make_or_sensor_is_refused_once_the_camera_is_open():
    seeing, trained = optics(), recorded() | {"make": "Basler", "sensor": "raL4096"}
    seeing.check_model(trained, needs_colour=False)
    seeing.identity = Identity("Basler", "raL8192")
    seeing.check_model(recorded(), needs_colour=False)
    with pytest.raises(TilegateError, match="camera: sensor was raL4096 and is now raL8192"):
        seeing.check_model(trained, needs_colour=False)


def test_a_line_camera_s_pixels_must_be_nearly_square():
    with pytest.raises(TilegateError, match=r"0\.5 mm across the belt and 0\.6 mm along"):
        optics(
            driver="genicam", mode_name="line-scan", trigger_source="Line1", mm_per_line=0.6, mm_per_px=0.5
        )
