from itertools import pairwise

import numpy as np
import pytest

from edge.camera.frame import Frame
from edge.config.camera import CameraSettings
from edge.station.finder import Finder
from edge.station.optics import Optics
from edge.vision.locate import SEVERAL
from tests.edge.vision.scenes import rectangle, scene

WIDTH, VIEW = 320, 240
TURNS = {"up": 0, "left": 1, "down": 2, "right": 3}


def watch(tiles, positions, travel="up", error=1.0):
    """A pixel is a millimetre, and row n of the belt is under the camera's middle at position n."""
    belt = scene(*tiles, size=(WIDTH, 1400))
    width, height = (VIEW, WIDTH) if TURNS[travel] % 2 else (WIDTH, VIEW)
    finder = Finder(
        Optics(
            CameraSettings(mode_name="free-running", width=width, height=height, travel=travel, mm_per_px=1)
        )
    )
    views = ((np.rot90(belt[at - VIEW // 2 : at + VIEW // 2], TURNS[travel]).copy(), at) for at in positions)
    return [sighting for pixels, at in views for sighting in finder.add(Frame(pixels, at, at), at * error)]


def tile(middle, across=160, side=120, turn_deg=0):
    return rectangle((across, middle), (side, side), turn_deg)


@pytest.mark.parametrize("travel", TURNS)
@pytest.mark.parametrize("step", [4, 37, 100])
def test_each_tile_is_reported_once_with_its_place_on_the_belt(travel, step):
    found = watch([tile(400), tile(550, across=90), tile(900, turn_deg=1)], range(120, 1280, step), travel)
    assert [sighting.located.problem for sighting in found] == [""] * 3
    assert np.array([sighting[:2] for sighting in found]) == pytest.approx(
        np.array([(340, 460), (490, 610), (840, 960)]), abs=4
    )
    assert all(abs(s.frame.middle_ns - (s.lead_mm + s.trail_mm) / 2) <= step / 2 + 3 for s in found)


@pytest.mark.parametrize("error", [0.96, 1.04])
def test_a_belt_speed_that_is_a_little_wrong_doubles_no_tile(error):
    assert len(watch([tile(400), tile(550)], range(120, 1280, 5), error=error)) == 2


def test_a_tile_that_stops_in_view_is_reported_once():
    assert len(watch([tile(400)], [*range(120, 410, 10), *[410] * 20, 405, *range(410, 700, 10)])) == 1


def test_an_empty_belt_gives_nothing():
    assert watch([], range(120, 1280, 50)) == []


def covered(found):
    """The stretch that the sightings reject without a break."""
    assert all(sighting.located.problem for sighting in found)
    assert all(later.lead_mm <= earlier.trail_mm for earlier, later in pairwise(found))
    return found[0].lead_mm, found[-1].trail_mm


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("step", [7, 20, 45])
def test_a_train_of_touching_tiles_is_rejected_from_end_to_end(count, step):
    found = watch([tile(400 + 125 * n, side=125) for n in range(count)], range(120, 1280, step))
    assert covered(found) == pytest.approx((337, 337 + 125 * count), abs=4)


def test_tiles_abreast_are_rejected_together():
    found = watch([tile(400, across=80), tile(450, across=240)], range(120, 800, 10))
    assert [sighting.located.problem for sighting in found] == [SEVERAL]
    assert covered(found) == pytest.approx((340, 510), abs=4)


def test_a_tile_already_leaving_at_the_start_is_rejected():
    assert covered(watch([tile(400)], range(500, 800, 10))) == pytest.approx((380, 460), abs=4)


@pytest.mark.parametrize("frames", [[120, 700], [120, 250, 560], [250, 700], [120, 560], [335, 570]])
def test_a_tile_that_passed_between_frames_is_rejected_from_end_to_end(frames):
    found = watch([tile(400)], frames)
    lead_mm, trail_mm = covered(found)
    assert lead_mm <= 344
    assert trail_mm >= 456
