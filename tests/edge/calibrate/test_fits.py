import cv2
import numpy as np
import pytest
from msgspec.structs import astuple

from edge.calibrate.fits import fit_belt, fit_flat, fit_lens, fit_scale
from edge.camera.frame import Frame
from edge.config.camera import CameraSettings, SizeSettings
from edge.station.optics import Optics
from edge.station.stitch import Stitcher
from edge.terms.errors import TilegateError
from edge.vision.calibration import Calibration
from edge.vision.correction import Correction
from edge.vision.locate import locate_on_belt
from tests.edge.vision.scenes import chessboard, in_uneven_light, rectangle, scene, through_lens

CAMERA = CameraSettings(width=640, height=480)
K1 = -0.2


def calibration(colour=False, **parts):
    return Calibration(width=640, height=480, colour=colour, **parts)


@pytest.mark.parametrize("colour", [False, True])
def test_the_flat_field_evens_out_the_light_and_keeps_the_colour(colour):
    def lit(level):
        return in_uneven_light(np.full((480, 640, 3)[: 2 + colour], level, np.uint8))

    glaze = (120, 160, 180) if colour else 180
    flat = fit_flat(lit((200, 220, 190) if colour else 220), 480)
    corrected = Correction(calibration(colour, flat=flat), 480).apply(lit(glaze))
    assert np.abs(corrected[8:-8, 8:-8].astype(int) - glaze).max() <= 2


def test_a_line_scan_needs_light_only_on_its_strip():
    sheet = np.zeros((480, 640), np.uint8)
    sheet[176:304] = np.linspace(120, 200, 640)
    strip = Correction(calibration(flat=fit_flat(sheet, 96)), 96).apply(sheet[192:288])
    assert np.ptp(strip[:, 8:-8]) <= 2


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (scene(belt=255), "reads 25"),
        (scene(belt=20), "reads 20"),
        (scene(rectangle((320, 240), (500, 400))), "less than 1/3"),
        (scene(rectangle((320, 240), (30, 30)), glaze=120, belt=200), "a mark"),
    ],
)
def test_a_sheet_that_would_spoil_every_tile_is_refused(sheet, message):
    with pytest.raises(TilegateError, match=message):
        fit_flat(sheet, 480)


def tilted(picture):
    taper = np.array([[1, 0.02, 0], [0, 1.02, 0], [0, 6e-5, 1]])
    return cv2.warpPerspective(picture, taper, (640, 480), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("pose", [lambda picture: picture, tilted], ids=["level", "tilted"])
def test_a_chessboard_gives_true_millimetres_through_a_barrel_lens(pose):
    lens, mm_per_px = fit_lens(through_lens(pose(chessboard()), K1), square_mm=20)
    assert lens.k1 == pytest.approx(K1, abs=0.02)
    assert mm_per_px == pytest.approx(0.5, rel=0.02)
    optics = Optics(CAMERA, calibration=calibration(lens=lens, mm_per_px=mm_per_px))
    for middle, turn_deg in (((320, 240), 0), ((250, 220), 9), ((410, 270), -3)):
        size = optics.see(through_lens(pose(scene(rectangle(middle, (400, 300), turn_deg))), K1)).size
        assert astuple(size) == pytest.approx((150, 200, 0), abs=0.4)


def test_a_board_of_many_squares_is_found_in_a_full_colour_frame():
    board = through_lens(chessboard((1456, 1088), square_px=70, squares=(18, 13)), K1)
    lens, mm_per_px = fit_lens(cv2.cvtColor(board, cv2.COLOR_GRAY2BGR), square_mm=35)
    assert (lens.k1, mm_per_px) == pytest.approx((K1, 0.5), abs=0.005)


def test_strips_are_corrected_before_they_are_stitched():
    lens, mm_per_px = fit_lens(through_lens(chessboard(), K1), square_mm=20)
    flat = fit_flat(in_uneven_light(scene(belt=220)), 96)
    camera = CameraSettings(mode_name="line-scan", width=640, height=480, travel="up")
    size = SizeSettings(width_mm=250, length_mm=200, tolerance_mm=0.6)
    stitcher = Stitcher(Optics(camera, size, calibration(lens=lens, mm_per_px=mm_per_px, flat=flat)), 400)
    belt = scene(rectangle((320, 600), (500, 400)), size=(640, 1200))
    for at in range(300, 940, 40):
        view = in_uneven_light(through_lens(belt[at - 240 : at + 240], K1))
        stitcher.add(Frame(view[192:288], 0, 0), at * 0.5)
    located = stitcher.see(200, 400)
    assert located.problem == ""
    assert np.ptp(located.tile.mean(axis=0)) < 4


@pytest.mark.parametrize(
    ("picture", "message"), [(scene(), "No chessboard"), (chessboard(square_px=20), "larger")]
)
def test_a_missing_or_small_chessboard_is_refused(picture, message):
    with pytest.raises(TilegateError, match=message):
        fit_lens(picture, 20)


def test_a_known_tile_gives_the_scale_and_a_wrong_size_is_noticed():
    located = locate_on_belt(scene(rectangle((320, 240), (400, 300), 7)))
    assert fit_scale(located, (200, 150)) == pytest.approx(0.5, rel=0.002)
    with pytest.raises(TilegateError, match="not the shape"):
        fit_scale(located, (200, 200))
    with pytest.raises(TilegateError, match="no tile"):
        fit_scale(locate_on_belt(scene()), (200, 200))


def test_with_the_empty_belt_known_lit_rails_may_fill_both_sides_of_the_view():
    rails = [rectangle((x, 240), (90, 600)) for x in (10, 630)]
    empty, loaded = scene(*rails), scene(*rails, rectangle((320, 240), (300, 300)))
    optics = Optics(CAMERA, calibration=calibration(belt=fit_belt(empty, empty, sideways=False)))
    assert (optics.shows_tile(empty), optics.shows_tile(loaded)) == (False, True)
    assert (optics.see(empty).problem, optics.see(loaded).problem) == ("no tile is in view", "")
    with pytest.raises(TilegateError, match="Something lies"):
        fit_belt(loaded, loaded, sideways=False)
