"""Measures a tile's four sides to a fraction of a pixel, passing over its chips."""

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
_LEAST_ON_SIDE = PROBES // 2 + 2
_MOST_PROUD = 2

_NEAR = np.arange(-3, 5)
_ALONG = (np.arange(PROBES) + 0.5) / PROBES * 2 - 1
_POWERS = np.vander(_ALONG, 3, increasing=True)
_NEXT, _PREVIOUS = np.array([1, 2, 3, 0]), np.array([3, 0, 1, 2])


def _curve_through(probes: tuple[int, ...]) -> np.ndarray:
    """The matrix that takes all the probes' depths to the line or parabola through these few."""
    curve = np.zeros((PROBES, PROBES), np.float32)
    curve[:, probes] = _POWERS[:, : len(probes)] @ np.linalg.inv(_POWERS[probes, : len(probes)])
    return curve


# RANSAC with fixed draws, so that it is repeatable and takes one matrix product.
_DRAWS = [*combinations(range(1, PROBES, 3), 2), *combinations(range(1, PROBES, 4), 3)]
_RESIDUALS = np.concatenate([np.eye(PROBES, dtype=np.float32) - _curve_through(draw) for draw in _DRAWS]).T
_BOWED = np.array([len(draw) == 3 for draw in _DRAWS])
_PRICE_OF_BOW = 2.5 * _BOWED


class Outline(NamedTuple):
    corners: np.ndarray
    """(4, 2): x and y, clockwise from the top left, where the sides would meet."""
    inward: np.ndarray
    """(4, 2): the unit normal of the top, right, bottom and left side."""
    bows: np.ndarray
    """(4,): pixels by which the middle of each side lies inward of its ends. A lens bows them."""
    blur: float
    """Pixels from the outline to where the belt no longer shows."""


def trace(picture: np.ndarray, scene: Scene, piece: Piece) -> Outline | None:
    """The outline of a piece, or None if it is no rectangle."""
    (x, y), (width, height), degrees = cv2.minAreaRect(piece.contour)
    cell, belt, quarters = scene.cell, scene.belt, round(degrees / 90)
    if quarters % 2:
        width, height = height, width
    if min(width, height) < 3 * cell:
        return None
    box = cv2.boxPoints(((x, y), (width, height), degrees - 90 * quarters))[_NEXT].astype(float)
    lengths = np.array([width, height, width, height])
    along = (box[_NEXT] - box) / lengths[:, None]
    inward = along[_NEXT]

    outside, inside = round(2 * cell) + 3, round(min(2 * cell + 0.03 * max(width, height), lengths.min() / 2))
    pitch = along * lengths[:, None] / PROBES
    probes = np.array([inward, pitch, box + pitch / 2 - inward * outside]).transpose(1, 2, 0).copy()
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (outside + inside + 4, PROBES)
    profiles = [
        cv2.warpAffine(picture, m, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) for m in probes
    ]
    depths, blur = _find_edges(belt.distance(np.concatenate(profiles)), scene)

    depths, tolerance = depths.reshape(4, PROBES) - outside, max(1.0, lengths.max() / 800)
    curves = _fit_sides(depths, tolerance)
    if curves is None:
        curves = _fit_sides(depths, ROUGH * tolerance)
    if curves is None:
        return None
    level, slope, bend = curves.T
    # Each side ends where its neighbours lie, which is not quite at the corners of the box.
    first = -1 + 2 * (level + slope + bend)[_PREVIOUS] / lengths
    last = 1 - 2 * (level - slope + bend)[_NEXT] / lengths
    starts, ends = (inward * (level + (slope + bend * t) * t)[:, None] for t in (first, last))
    corners = box + starts + ends[_PREVIOUS]
    tilts = 2 * slope / lengths
    if np.abs(tilts - tilts[_NEXT]).max() > MOST_SKEW or (np.abs(bend) / lengths).max() > MOST_BOW:
        return None
    return Outline(corners, inward, -bend, blur)


def _find_edges(profiles: np.ndarray, scene: Scene) -> tuple[np.ndarray, float]:
    """Where each row, running from the belt into the tile, is half way up; and the usual blur."""
    rows, columns = profiles.shape
    # The split that puts most belt before it and most tile after it is not fooled by dust or a rail.
    # What is only dimly unlike the belt, as a rail's glint or a tile's dark border is, counts for less.
    dim = int(max(scene.belt.step, scene.contrast * EDGE_SHARE))
    worth = np.full(256, -4, np.int16)
    worth[: 2 * dim + 1], worth[: dim + 1] = -1, 4
    votes = cv2.LUT(profiles, worth).cumsum(axis=1, dtype=np.int16)
    split = np.minimum(np.maximum(votes.argmax(axis=1), 3), columns - 5)
    near = profiles.take((np.arange(0, rows * columns, columns) + split)[:, None] + _NEAR).astype(np.float32)
    low, high = near[:, :1], near[:, -1:]
    missing = 1 - ((near - low) / np.maximum(high - low, 1)).clip(0, 1)
    depths = split - 3.5 + missing.sum(axis=1)
    # For a ramp, this sum is a sixth of its width. A real blur reaches a little past half of that width.
    widths = 6 * (missing * (1 - missing)).sum(axis=1)
    return depths, 0.6 * float(np.sort(widths)[rows // 2])


def _fit_sides(depths: np.ndarray, tolerance: float) -> np.ndarray | None:
    """(4, 3) coefficients of each side's depth, in powers of the place along it from -1 to 1."""
    residuals = (depths.astype(np.float32) @ _RESIDUALS).reshape(4, -1, PROBES) / tolerance
    best = (np.minimum(residuals * residuals, 1).sum(axis=2) + _PRICE_OF_BOW).argmin(axis=1)
    residuals = residuals[np.arange(4), best]
    on_side = np.abs(residuals) < 1.5
    # A chip lies inward of its side. What stands proud of it is another tile.
    if on_side.sum(axis=1).min() < _LEAST_ON_SIDE or (residuals < -4).sum(axis=1).max() > _MOST_PROUD:
        return None
    weighted = _POWERS.T * on_side[:, None, :]
    normal = weighted @ _POWERS
    normal[~_BOWED[best], 2, 2] = 1e12  # holds a straight side's bend at zero
    return np.linalg.solve(normal, weighted @ depths[:, :, None])[:, :, 0]
