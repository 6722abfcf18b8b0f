import csv

import cv2
import numpy as np
import pytest

from edge.files.pictures import find_pictures, read_picture
from edge.vision.locate import CUT, ELSEWHERE, MISSHAPEN, NO_TILE, SEVERAL, TOUCHING, locate, locate_on_belt
from tests.edge.vision.scenes import BELT, GLAZE, in_uneven_light, rectangle, scene, through_lens

MIDDLE = (322.3, 238.6)
TURNS = [0, 0.1, 0.4, -1.3, 4, -9, 27, 44, -45]


@pytest.mark.parametrize("turn_deg", TURNS)
@pytest.mark.parametrize(("glaze", "belt"), [(190, 30), (70, 220)])
@pytest.mark.parametrize("blur", [0, 1.2])
def test_a_turned_tile_comes_out_whole_with_no_sliver_of_belt(turn_deg, glaze, belt, blur):
    corners = rectangle(MIDDLE, (300, 300), turn_deg)
    located = locate(scene(corners, glaze=glaze, belt=belt, blur=blur))
    assert located.problem == ""
    assert np.linalg.norm(located.corners[:, None] - corners, axis=2).min(axis=1).max() < 0.5
    assert all(290 <= side <= 299 for side in located.tile.shape)
    assert np.abs(located.tile.astype(int) - glaze).max() <= 10


def test_a_tile_that_lies_square_is_not_copied():
    frame = scene(rectangle(MIDDLE, (400, 300)))
    assert np.shares_memory(locate(frame).tile, frame)


@pytest.mark.parametrize("turn_deg", TURNS)
def test_a_hairline_a_pinhole_and_the_grain_keep_their_contrast(turn_deg):
    frame = scene(rectangle(MIDDLE, (300, 300), turn_deg), noise=3)
    plain = locate(frame).tile.copy()
    frame[200, 270:370] = frame[220:320, 300] = 100
    frame[260:263, 340:343] = 50
    tile = locate(frame).tile
    assert np.count_nonzero(tile == 100) >= 180
    assert np.count_nonzero(tile == 50) >= 7
    assert plain[5:-5, 5:-5].std() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("turn_deg", [0, 1, 20])
@pytest.mark.parametrize("chip", [8, 30, 90])
def test_a_missing_corner_stays_in_view(turn_deg, chip):
    corners = rectangle(MIDDLE, (300, 300), turn_deg)
    hole = rectangle(corners[2], (chip * 2**0.5,) * 2, turn_deg + 45)
    located = locate(scene(corners, holes=[hole]))
    assert located.problem == ""
    assert np.abs(located.corners - corners).max() < 0.5
    assert np.count_nonzero(located.tile[200:, 200:] < 110) >= (chip - 5) ** 2 / 2


def test_a_long_shallow_chip_is_not_taken_for_the_edge():
    corners = rectangle(MIDDLE, (300, 300))
    tile = locate(scene(corners, holes=[rectangle(corners[:2].mean(axis=0), (100, 10))])).tile
    assert np.count_nonzero(tile[:5] < 110) >= 200


def test_a_side_broken_off_at_a_slant_is_not_straightened_into_a_good_tile():
    corners = rectangle(MIDDLE, (300, 300))
    corners[1, 0] -= 25
    assert locate(scene(corners)).problem == MISSHAPEN


@pytest.mark.parametrize(
    ("k1", "taper", "turn_deg"), [(-0.12, 4, 1), (-0.04, 0, 0), (0, 2, 0.3), (-0.05, 2, 7)]
)
def test_sides_bowed_by_a_lens_and_tapered_by_tilt_are_followed_and_no_line_is_skipped(k1, taper, turn_deg):
    corners = rectangle(MIDDLE, (480, 390), turn_deg)
    corners[:2, 0] += (taper, -taper)
    frame = through_lens(scene(corners), k1)
    located = locate(frame)
    assert located.corners is not None
    assert located.tile.min() >= GLAZE - 12
    frame[200:280, 200:350] = np.arange(150)
    assert (np.bincount(locate(frame).tile.ravel())[:150] >= 70).all()


def test_a_lit_rail_and_dust_are_passed_over():
    corners = rectangle(MIDDLE, (300, 300), 2)
    dust = [rectangle((80, 100), (6, 6)), rectangle((484, 200), (3, 3))]
    frame = scene(corners, rectangle((560, 240), (40, 600)), rectangle((150, 240), (4, 600)), *dust)
    assert np.abs(locate(frame).corners - corners).max() < 0.5


def test_a_light_belt_in_uneven_light_is_still_belt():
    corners = rectangle(MIDDLE, (300, 300), 5)
    frame = in_uneven_light(scene(corners, glaze=40, belt=220))
    assert np.abs(locate(frame).corners - corners).max() < 0.5


def test_colour_alone_can_tell_tile_from_belt():
    frame = scene(rectangle(MIDDLE, (300, 300), 3), glaze=(40, 60, 180), belt=(60, 130, 40))
    assert cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).std() < 4
    assert locate(frame).tile[..., 2].min() > 165


@pytest.mark.parametrize("turn_deg", [0, 1, 20])
def test_grey_and_three_equal_channels_give_the_same_tile(turn_deg):
    grey = scene(rectangle(MIDDLE, (300, 260), turn_deg), blur=1)
    one, three = locate(grey), locate(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
    assert np.array_equal(one.corners, three.corners)
    assert np.array_equal(one.tile, three.tile[..., 1])


NOT_ONE_TILE = {
    "half in": ([rectangle((320, 20), (300, 300))], CUT),
    "half in and turned": ([rectangle((600, 240), (300, 300), 15)], CUT),
    "one corner out": ([rectangle((320, 186), (300, 300), 20)], CUT),
    "touching, offset": ([rectangle((200, 225), (240, 240)), rectangle((440, 255), (240, 240))], MISSHAPEN),
    "touching, a little offset": (
        [rectangle((200, 236), (240, 240)), rectangle((440, 244), (240, 240))],
        MISSHAPEN,
    ),
    "touching, turned": (
        [rectangle((190, 240), (230, 230)), rectangle((430, 240), (230, 230), 10)],
        MISSHAPEN,
    ),
    "touching one half in": ([rectangle((320, 250), (260, 260)), rectangle((335, -10), (260, 260))], CUT),
    "split": ([rectangle((300, 240), (260, 300)), rectangle((462, 240), (44, 300))], TOUCHING),
    "two apart": ([rectangle((160, 240), (220, 220)), rectangle((480, 240), (220, 220))], SEVERAL),
}


@pytest.mark.parametrize("name", NOT_ONE_TILE)
@pytest.mark.parametrize("finder", [locate, locate_on_belt])
def test_what_is_not_one_whole_tile_has_a_problem(name, finder):
    tiles, problem = NOT_ONE_TILE[name]
    assert finder(scene(*tiles)).problem == problem


def test_a_neighbour_at_the_edge_does_not_matter_but_is_never_judged_in_the_tile_s_place():
    corners, neighbour = rectangle(MIDDLE, (200, 200)), rectangle((320, -20), (200, 200))
    assert np.abs(locate_on_belt(scene(corners, neighbour)).corners - corners).max() < 0.5
    assert locate_on_belt(scene(rectangle((320, 370), (200, 200)), neighbour)).problem == ELSEWHERE
    assert locate_on_belt(scene(rectangle((320, 370), (200, 200)))).problem == ELSEWHERE


def test_a_second_tile_abreast_does_not_ride_through_on_the_first_one_s_verdict():
    frame = scene(rectangle(MIDDLE, (160, 160)), rectangle((540, 300), (160, 160)))
    assert locate_on_belt(frame).problem == SEVERAL
    assert locate_on_belt(frame, sideways=True).problem == ""


@pytest.mark.parametrize("belt", [0, BELT, 220, 255])
def test_a_plain_frame_from_the_line_is_an_empty_belt(belt):
    assert locate_on_belt(scene(belt=belt)).problem == NO_TILE
    assert locate_on_belt(in_uneven_light(scene(belt=belt))).problem


def whole(picture):
    located = locate(picture)
    return located.tile is picture and not located.problem


@pytest.mark.parametrize("radii", [(30, 30), (100, 100), (140, 140), (140, 70), (60, 130)])
@pytest.mark.parametrize(("glaze", "stain"), [(200, 20), (200, 140), (50, 230)])
@pytest.mark.parametrize("blur", [0.5, 6])
def test_a_cropped_tile_is_never_cut_down_to_its_stain(radii, glaze, stain, blur):
    blot = cv2.ellipse2Poly((160, 160), radii, 20, 0, 360, 5)
    assert whole(scene(blot, size=(320, 320), glaze=stain, belt=glaze, blur=blur))


def test_square_marks_bands_and_rims_leave_a_cropped_tile_whole():
    size, middle = (320, 320), (160, 160)
    assert whole(scene(rectangle(middle, (90, 90)), size=size, glaze=20, belt=200))
    assert whole(scene(rectangle(middle, (200, 200)), size=size, glaze=60, belt=200, blur=8))
    assert whole(scene(rectangle(middle, (120, 400)), size=size))
    assert whole(scene(rectangle(middle, (314, 314)), size=size))
    assert whole(scene(rectangle((160, 140), (290, 330)), size=size))


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3, 3), (24, 24), (25, 3000)])
def test_odd_shapes_of_noise_are_used_whole(shape):
    assert whole(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def test_any_clutter_gives_an_answer_and_no_exception():
    rng = np.random.default_rng(0)
    for _ in range(300):
        size = tuple(rng.integers(24, 300, 2).tolist())
        frame = np.full(size[::-1], rng.integers(256), np.uint8)
        for _ in range(rng.integers(1, 4)):
            box = rectangle(
                rng.uniform(0.2, 0.8, 2) * size, rng.uniform(0.02, 0.8, 2) * size, rng.normal(0, 15)
            )
            cv2.fillPoly(frame, [box.astype(np.int32)], int(rng.integers(256)))
        assert locate(frame).tile.size
        assert locate_on_belt(frame).tile.size


@pytest.mark.parametrize("name", ["magnetic-tile", "marble-grades"])
def test_every_real_cropped_photo_is_used_whole(shared, name):
    folder = shared / "data" / name
    files = [row["file"] for row in csv.DictReader((folder / "labels.csv").read_text().splitlines())]
    assert len(files) > 400
    assert [file for file in files if not whole(read_picture(folder / file))] == []


def test_real_ceramic_tiles_are_found_beside_their_rail(shared):
    paths = find_pictures(shared / "data" / "ceramic-photos")
    assert len(paths) == 10
    for path in paths:
        located = locate(read_picture(path))
        assert located.corners is not None
        tile = located.tile[..., 1]
        assert tile.shape[0] / tile.shape[1] == pytest.approx(1, abs=0.03)
        for edge in (tile[0], tile[-1], tile[:, 0], tile[:, -1]):
            assert np.mean(edge > 110) > 0.85  # the rest is chipped
