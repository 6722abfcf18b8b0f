"""Measures a tile's four sides to a fraction of a pixel, passing over its chips."""

import cmath
import math
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from edge.vision.belt import Piece, Scene

PROBES = 24
"""Places along each side where the edge is looked for."""
MOST_SKEW = 0.05
"""The cosine of a corner's angle, 3 degrees from square. Further off, straightening would hide a break."""
MOST_BOW = 0.02
"""A side's sag over its length."""
EDGE_SHARE = 0.25
"""The tile begins at this share of its mean contrast, so that a dark vein or border is still tile."""
ROUGH = 2.0
"""How many times the usual tolerance a tile with rough edges is allowed."""
_MOST_OFF_SIDE = PROBES // 2 - 2
_MOST_PROUD = 2
_UNDECIDED = 4
_MOST_INWARD = 0.03
_CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))

_NEAR = np.arange(8)[:, None]
_ALONG = (np.arange(PROBES) + 0.5) / PROBES * 2 - 1
_POWERS = np.vander(_ALONG, 3, increasing=True)
_SIDES = np.arange(4)


def _curve_through(probes: tuple[int, ...]) -> np.ndarray:
    """The matrix that takes all the probes' depths to the line or parabola through these few."""
    curve = np.zeros((PROBES, PROBES), np.float32)
    curve[:, probes] = _POWERS[:, : len(probes)] @ np.linalg.inv(_POWERS[probes, : len(probes)])
    return curve


# RANSAC with fixed draws, so that it is repeatable and takes one matrix product.
_DRAWS = [*combinations(range(1, PROBES, 3), 2), *combinations(range(1, PROBES, 4), 3)]
_RESIDUALS = np.concatenate(
    [np.eye(PROBES, dtype=np.float32) - _curve_through(draw) for draw in _DRAWS]
).T.copy()
_BOWED = np.array([len(draw) == 3 for draw in _DRAWS])
_PRICE_OF_BOW = np.float32(2.5) * _BOWED
_ONES = np.ones(PROBES, np.float32)
# Least squares for a line's two coefficients, then for a parabola's three.
_FITS = np.concatenate([np.linalg.pinv(_POWERS[:, :2]), np.linalg.pinv(_POWERS)]).T


class Outline(NamedTuple):
    """Points and directions are complex numbers, x + iy. Sides go top, right, bottom, left."""

    corners: list[complex]
    """Clockwise from the top left, where the sides would meet."""
    inward: list[complex]
    """Each side's unit normal."""
    bows: list[float]
    """Pixels by which the middle of each side lies inward of its ends. A lens bows them."""
    blur: float
    """Pixels from the outline to where the belt no longer shows."""


def trace(picture: np.ndarray, scene: Scene, piece: Piece) -> Outline | None:
    """The outline of a piece, or None if it is no rectangle."""
    middle, (width, height), degrees = cv2.minAreaRect(piece.contour)
    quarters = round(degrees / 90)
    if quarters % 2:
        width, height = height, width
    if min(width, height) < 3 * scene.cell:
        return None
    turn = cmath.rect(1, math.radians(degrees - 90 * quarters))
    box = [complex(*middle) + turn * complex(x * width, y * height) / 2 for x, y in _CORNERS]
    inward, lengths = [turn * 1j, -turn, turn * -1j, turn], [width, height, width, height]

    outside = round(2 * scene.cell) + 3
    inside = round(min(2 * scene.cell + _MOST_INWARD * max(lengths), min(lengths) / 2)) + 4
    profiles = [
        _probe(picture, corner - normal * outside, normal, length, outside + inside)
        for corner, normal, length in zip(box, inward, lengths, strict=True)
    ]
    depths, blur = _find_edges(scene.belt.distance(np.concatenate(profiles)), scene)
    depths, tolerance = depths.reshape(4, PROBES) - outside, max(1.0, max(lengths) / 800)
    curves = _fit_sides(depths, tolerance) or _fit_sides(depths, ROUGH * tolerance)
    if not curves:
        return None

    corners = []
    for side in range(4):
        (level, slope, bend), (last_level, last_slope, last_bend) = curves[side], curves[side - 1]
        skew = 2 * (slope / lengths[side] - last_slope / lengths[side - 1])
        if abs(skew) > MOST_SKEW or abs(bend) > MOST_BOW * lengths[side]:
            return None
        # Each side ends where its neighbour lies, which is not quite at the corner of the box.
        start = 2 * (last_level + last_slope + last_bend) / lengths[side] - 1
        end = 1 - 2 * (level - slope + bend) / lengths[side - 1]
        depth = level + (slope + bend * start) * start
        last_depth = last_level + (last_slope + last_bend * end) * end
        corners.append(box[side] + inward[side] * depth + inward[side - 1] * last_depth)
    return Outline(corners, inward, [-bend for _, _, bend in curves], blur)


def _probe(picture: np.ndarray, start: complex, inward: complex, length: float, depth: int) -> np.ndarray:
    """A row of pixels for each probe of one side, running from the belt into the tile."""
    pitch = inward * -1j * length / PROBES
    first = start + pitch / 2
    warp = np.array([[inward.real, pitch.real, first.real], [inward.imag, pitch.imag, first.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, warp, (depth, PROBES), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _find_edges(profiles: np.ndarray, scene: Scene) -> tuple[np.ndarray, float]:
    """Where each row is half way up from belt to tile; and the usual blur."""
    rows, columns = profiles.shape
    # The split that puts most belt before it and most tile after it is not fooled by dust or a rail.
    # What is only dimly unlike the belt, as a rail's glint or a tile's dark border is, counts for less.
    dim = int(max(scene.belt.step, scene.contrast * EDGE_SHARE))
    beltness = np.zeros(256, np.uint8)
    beltness[: 2 * dim + 1], beltness[: dim + 1] = _UNDECIDED - 1, 2 * _UNDECIDED
    sums = cv2.integral(cv2.LUT(profiles[:, 3:-4], beltness))  # quicker than `cumsum`
    split = (sums[1:, 1:] - sums[:-1, 1:] - _UNDECIDED * np.arange(columns - 7, dtype=np.int32)).argmax(
        axis=1
    )
    near = profiles.take(split + np.arange(0, rows * columns, columns) + _NEAR).astype(np.float32)
    risen = np.minimum(np.maximum((near - near[0]) / np.maximum(near[-1] - near[0], 1), 0), 1)
    # For a ramp, this sum is a sixth of its width. A real blur reaches a little past half of that width.
    widths = 6 * (risen - risen * risen).sum(axis=0)
    widths.sort()
    return split + (len(_NEAR) - 0.5) - risen.sum(axis=0), 0.6 * widths.item(rows // 2)


def _fit_sides(depths: np.ndarray, tolerance: float) -> list[list[float]]:
    """Three coefficients of each side's depth, in powers of the place along it from -1 to 1; or nothing."""
    residuals = ((depths / tolerance).astype(np.float32) @ _RESIDUALS).reshape(-1, PROBES)
    costs = (np.minimum(residuals * residuals, 1) @ _ONES).reshape(4, -1) + _PRICE_OF_BOW
    best = costs.argmin(axis=1)
    residuals = residuals.reshape(4, -1, PROBES)[_SIDES, best]
    off_side = np.abs(residuals) > 1.5
    # A chip lies inward of its side. What stands proud of it is another tile.
    if (
        max((off_side @ _ONES).tolist()) > _MOST_OFF_SIDE
        or max(((residuals < -4) @ _ONES).tolist()) > _MOST_PROUD
    ):
        return []
    fits = ((depths - residuals * off_side * tolerance) @ _FITS).tolist()
    return [
        fit[2:] if bowed else [*fit[:2], 0] for fit, bowed in zip(fits, _BOWED[best].tolist(), strict=True)
    ]
