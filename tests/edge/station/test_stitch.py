import cv2
import numpy as np
import pytest
from msgspec.structs import astuple

from edge.camera.frame import Frame
from edge.config.camera import CameraSettings, SizeSettings
from edge.station.optics import Optics
from edge.station.stitch import DROPPED, NOT_SEEN, TOO_FAST, Stitcher
from edge.terms.errors import TilegateError
from tests.edge.vision.scenes import rectangle, scene

WIDTH, ROWS, MM_PER_PX = 400, 32, 0.5
LEAD_PX, TRAIL_PX = 300, 700
LEAD_MM, TRAIL_MM = LEAD_PX * MM_PER_PX, TRAIL_PX * MM_PER_PX
MARGIN = 32
SIZE = SizeSettings(width_mm=150, length_mm=200, tolerance_mm=1)


def belt_with_tile(turn_deg=0):
    """Row n is the place that is under the camera's middle at position n."""
    return scene(rectangle((199.5, 499.5), (300, 400), turn_deg), size=(WIDTH, 1100))


def scan(belt, positions, *, believed=None, travel="down", dropped=(), keep_mm=400, size=None):
    settings = CameraSettings(
        mode_name="line-scan", width=WIDTH, strip_rows=ROWS, travel=travel, mm_per_px=MM_PER_PX
    )
    stitcher = Stitcher(Optics(settings, size), keep_mm)
    for number, (position, told) in enumerate(
        zip(positions, positions if believed is None else believed, strict=True)
    ):
        if number not in dropped:
            strip = cv2.getRectSubPix(belt, (WIDTH, ROWS), ((WIDTH - 1) / 2, position - 0.5))
            frame = Frame(strip[::-1].copy() if travel == "down" else strip, 0, 0, number - 1 in dropped)
            stitcher.add(frame, told * MM_PER_PX)
    return stitcher


def stop_and_go():
    speeds = [
        np.linspace(0, 27, 25),
        np.linspace(27, 0, 9),
        np.zeros(40),
        [-1.5, -0.5],
        np.linspace(0.1, 14, 70),
    ]
    return 20 + np.concatenate(speeds).cumsum()


@pytest.mark.parametrize("travel", ["down", "up"])
@pytest.mark.parametrize("step", [1, 7, ROWS])
def test_strips_at_whole_pixels_give_back_the_very_belt(travel, step):
    belt = np.random.default_rng(0).integers(0, 256, (1100, WIDTH), np.uint8)
    stitcher = scan(belt, np.arange(20, 800, step), travel=travel, keep_mm=250)
    picture, problem = stitcher.picture(LEAD_MM, TRAIL_MM)
    assert problem == ""
    assert np.array_equal(
        picture[:: -1 if travel == "down" else 1], belt[LEAD_PX - MARGIN : TRAIL_PX + MARGIN]
    )


@pytest.mark.parametrize("travel", ["down", "up"])
def test_every_row_is_right_to_a_pixel_while_the_belt_speeds_up_stops_and_rolls_back(travel):
    places = np.repeat(np.arange(1100, dtype=np.float32)[:, None], WIDTH, axis=1)
    # A slope of four levels a row, repeating; the rows where it wraps say nothing.
    belt = (places % 64 * 4).astype(np.uint8)
    picture, problem = scan(belt, stop_and_go(), travel=travel).picture(LEAD_MM, TRAIL_MM)
    seen = picture[:: -1 if travel == "down" else 1, 0] / 4
    true = np.arange(LEAD_PX - MARGIN, TRAIL_PX + MARGIN) % 64
    assert problem == ""
    assert np.abs(seen - true)[(true > 0) & (true < 63)].max() <= 0.5


def test_no_hairline_across_the_belt_falls_into_a_seam():
    positions = 20 + np.arange(160) * 5 + np.tile([-0.49, 0.49], 80)
    belt = np.full((1100, WIDTH), 200, np.uint8)
    for column, row in enumerate(range(400, 420)):
        belt[row, column] = 0
    picture, _ = scan(belt, positions).picture(LEAD_MM, TRAIL_MM)
    assert picture[:, :20].min(axis=0).max() <= 150


@pytest.mark.parametrize("turn_deg", [0, 6])
def test_a_tile_is_measured_whatever_the_belt_does(turn_deg):
    located = scan(belt_with_tile(turn_deg), stop_and_go(), size=SIZE).see(LEAD_MM, TRAIL_MM)
    assert located.problem == ""
    assert astuple(located.size)[:2] == pytest.approx((150, 200), abs=MM_PER_PX)
    assert located.tile.min() > 170


def test_without_an_encoder_a_change_of_speed_fails_the_tile():
    believed = 20 + 10.0 * np.arange(90)
    true = np.where(believed < 500, believed, 500 + (believed - 500) * 0.95)
    stitcher = scan(belt_with_tile(), true, believed=believed, size=SIZE)
    assert "a side measures 205" in stitcher.see(LEAD_MM, TRAIL_MM + 5).problem


def test_a_dropped_strip_fails_only_the_tile_that_it_was_of():
    positions = np.arange(20, 900, 10)
    assert scan(belt_with_tile(), positions, dropped={50}).see(LEAD_MM, TRAIL_MM).problem == DROPPED
    assert scan(belt_with_tile(), positions, dropped={5, 80}).see(LEAD_MM, TRAIL_MM).problem == ""


def test_a_strip_dropped_while_the_belt_stands_loses_nothing():
    assert scan(belt_with_tile(), stop_and_go(), dropped={50}).see(LEAD_MM, TRAIL_MM).problem == ""


def test_a_belt_too_fast_for_the_strips_fails_the_tile():
    assert scan(belt_with_tile(), np.arange(20, 900, ROWS + 1)).see(LEAD_MM, TRAIL_MM).problem == TOO_FAST


@pytest.mark.parametrize(
    ("first", "last", "keep_mm"), [(400, 900, 400), (20, 600, 400), (20, 1050, 210), (0, 0, 400)]
)
def test_a_tile_begun_too_early_not_finished_or_forgotten_is_not_passed(first, last, keep_mm):
    stitcher = scan(belt_with_tile(), np.arange(first, last, 10), keep_mm=keep_mm)
    assert stitcher.ready(TRAIL_MM) == (last > 800)
    assert stitcher.see(LEAD_MM, TRAIL_MM).problem == NOT_SEEN


def test_a_picture_too_large_for_memory_is_refused():
    with pytest.raises(TilegateError, match="too long to stitch"):
        scan(None, [], keep_mm=1e6)
