"""Works out each part of a calibration from a picture."""

import math

import cv2
import numpy as np

from edge.terms.errors import TilegateError
from edge.vision.belt import belt_at_border, survey
from edge.vision.calibration import MOST_GAIN, EmptyBelt, FlatField, Lens
from edge.vision.correction import camera_matrix
from edge.vision.cropped import MOST_SPREAD
from edge.vision.located import Located
from edge.vision.presence import profile_across
from edge.vision.size import measure

CELL_PX = 16
DARKEST, BRIGHTEST = 60, 250
MOST_BLEMISH = 0.12
"""How far a cell of the plain sheet may be from those around it, as a share."""
MOST_BOARD_ERROR_PX = 1.0
LEAST_BOARD_SHARE = 0.5
"""How much of the frame's width or height the chessboard must span. Beyond it, the fit is a guess."""
MOST_SCALE_DISAGREEMENT = 0.02
MOST_SLANT = 0.2


def fit_flat(sheet: np.ndarray, rows_used: int) -> FlatField:
    """From a frame filled by a plain sheet. Only the middle `rows_used` need be lit."""
    height, width = sheet.shape[:2]
    columns, rows = max(2, width // CELL_PX), max(2, height // CELL_PX)
    light = cv2.resize(sheet.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    unused = (height - rows_used) * rows // (2 * height)
    used = light[unused : rows - unused]
    peak = used.max(axis=(0, 1))
    if not DARKEST <= peak.min() <= peak.max() <= BRIGHTEST:
        raise TilegateError(
            f"The sheet's brightest part reads {peak.min() if peak.min() < DARKEST else peak.max():.0f}, "
            f"outside {DARKEST} to {BRIGHTEST}. Use a lighter or darker sheet, or change exposure_us."
        )
    if (used * MOST_GAIN < peak).any():
        raise TilegateError(
            f"Part of the view gets less than 1/{MOST_GAIN:g} of the light. Cover the whole view with the "
            "sheet, or even out the lamps."
        )
    if np.abs(used / cv2.medianBlur(used, 5) - 1).max() > MOST_BLEMISH:
        raise TilegateError(
            "The sheet shows a mark or an edge. Cover the whole view with a clean, plain one."
        )
    gains = (peak / np.maximum(light, 1)).astype(float).clip(1, (peak / used).max())
    return FlatField(columns, rows, gains.round(4).ravel().tolist())


def fit_lens(picture: np.ndarray, square_mm: float) -> tuple[Lens, float]:
    """From one picture of a flat chessboard: the lens, and millimetres a pixel in the middle of the view."""
    height, width = picture.shape[:2]
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_EXHAUSTIVE  # the quick search misses a board of many squares
    found, seen, layout = cv2.findChessboardCornersSBWithMeta(picture, (5, 5), flags)
    if not found:
        raise TilegateError("No chessboard is in view. It needs 6 by 6 squares or more, and a white margin.")
    seen = seen.reshape(-1, 1, 2).astype(float)
    if (np.ptp(seen[:, 0], axis=0) / (width, height)).min() < LEAST_BOARD_SHARE:
        raise TilegateError("The chessboard must span most of the view. Print a larger one.")
    row, column = np.indices(layout.shape).reshape(2, -1)
    board_mm = np.column_stack([column, row]) * square_mm
    matrix = camera_matrix(width, height)

    def flatten(distortion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The homography that best explains the board seen through this lens, and its misses."""
        straight = cv2.undistortPoints(seen, matrix, np.append(distortion, (0, 0)), P=matrix)
        to_mm = cv2.findHomography(straight, board_mm)[0]
        return to_mm, (cv2.perspectiveTransform(straight, to_mm)[:, 0] - board_mm).ravel()

    # Gauss-Newton. `calibrateCamera` would need the focal length, which one flat view cannot give.
    distortion = np.zeros(2)
    for _ in range(8):
        misses_mm = flatten(distortion)[1]
        slopes = np.column_stack(
            [(flatten(distortion + nudge)[1] - misses_mm) / 0.01 for nudge in np.eye(2) * 0.01]
        )
        distortion = (distortion - np.linalg.lstsq(slopes, misses_mm, rcond=None)[0]).clip(-2, 2)
    to_mm, misses_mm = flatten(distortion)

    x, y = matrix[:2, 2]
    middle, right, below = cv2.perspectiveTransform(np.array([[[x, y], [x + 1, y], [x, y + 1]]]), to_mm)[0]
    mm_per_px = (math.dist(middle, right) + math.dist(middle, below)) / 2
    error_px = float(np.sqrt(2 * np.mean(misses_mm**2))) / mm_per_px
    if error_px > MOST_BOARD_ERROR_PX:
        raise TilegateError(
            f"The chessboard's corners are {error_px:.1f} pixels from any lens's. Glue it to something flat, "
            "and point the camera straight down."
        )
    first, second, third = (tuple(line) for line in to_mm.tolist())
    return Lens(float(distortion[0]), float(distortion[1]), (first, second, third)), mm_per_px


def fit_scale(located: Located, sides_mm: tuple[float, float]) -> float:
    """Millimetres a pixel, from a tile whose sides are known."""
    size_px, _ = measure(_corners(located), np.eye(3), None)
    short, long = min(sides_mm) / size_px.width_mm, max(sides_mm) / size_px.length_mm
    if not math.isclose(short, long, rel_tol=MOST_SCALE_DISAGREEMENT):
        raise TilegateError(
            f"The tile is {size_px.width_mm:.0f} by {size_px.length_mm:.0f} pixels, not the shape of "
            f"{sides_mm[0]:g} by {sides_mm[1]:g} mm. Measure it again, and point the camera straight down."
        )
    return (short + long) / 2


def fit_line_scales(located: Located, length_mm: float, width_mm: float) -> tuple[float, float]:
    """Millimetres a pixel and a line, from a tile that passed a line camera with its length along the belt."""
    a, b, c, d = _corners(located)
    sides = (b - a + c - d) / 2, (d - a + c - b) / 2
    across, along = sorted(sides, key=lambda side: abs(side[1]) / np.hypot(*side))
    if abs(across[1]) > MOST_SLANT * abs(across[0]):
        raise TilegateError("The tile lies at a slant. Lay it square to the belt.")
    squares = np.linalg.solve(np.square([across, along]), np.square([width_mm, length_mm]))
    mm_per_px, mm_per_line = np.sqrt(np.abs(squares)).tolist()
    return mm_per_px, mm_per_line


def _corners(located: Located) -> np.ndarray:
    if located.corners is None:
        raise TilegateError(f"The tile cannot be measured: {located.problem}. Lay one alone in the middle.")
    return located.corners


def fit_belt(raw: np.ndarray, corrected: np.ndarray, sideways: bool) -> EmptyBelt:
    """From a frame of the empty belt, before and after correction."""
    height, width = corrected.shape[:2]
    belt = belt_at_border(corrected[height // 4 : -height // 4, width // 4 : -width // 4])
    # Guide rails run off the picture, and leave its middle free.
    pieces, middle = survey(corrected, belt).pieces, (width / 2, height / 2)
    loaded = any(not piece.cut or cv2.pointPolygonTest(piece.contour, middle, False) > 0 for piece in pieces)
    if loaded or belt.spread > MOST_SPREAD:
        raise TilegateError("Something lies on the belt, or it is not one plain colour. Clear and clean it.")
    return EmptyBelt(belt.colour, belt.spread, profile_across(raw, sideways)[0].tolist())
