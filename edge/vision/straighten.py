"""Cuts a tile out of its picture, square to the axes.

Pixels are moved, never blended. Blending would halve the contrast of a hairline, and would smooth the
glaze's grain by an amount that depends on the angle.
"""

from itertools import pairwise

import cv2
import numpy as np

from edge.vision.outline import Outline

MARGIN = 1.0
"""Pixels trimmed beyond the blur of the edge, since moving whole pixels is right only to half of one."""
SLACK = 1.0
"""Pixels more that may be trimmed from a side, if a quicker way can then be used."""
_MOST_SLABS = 28
"""Past about this many steps along a side, a warp is quicker than two shears."""
_MESH = 32
_BAND = 4
_PREVIOUS = np.array([3, 0, 1, 2])


def straighten(picture: np.ndarray, outline: Outline) -> np.ndarray:
    """What lies within the outline. It is a view of `picture` if the tile lies square."""
    trim = outline.inward * (outline.blur + MARGIN)
    corners = outline.corners + trim + trim[_PREVIOUS]
    top_left, top_right, bottom_right, bottom_left = corners
    twist = np.abs(top_left - top_right + bottom_right - bottom_left).max() / 2
    if twist > SLACK or np.abs(outline.bows).max() > SLACK / 2:
        return _unbend(picture, corners, outline.inward * outline.bows[:, None])

    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = corners.tolist()
    if max(abs(x0 - x3), abs(x1 - x2), abs(y0 - y1), abs(y2 - y3)) <= SLACK:
        left, right, top, bottom = map(round, (max(x0, x3), min(x1, x2), max(y0, y1), min(y2, y3)))
        return picture[top : bottom + 1, left : right + 1]

    across = (top_right - top_left + bottom_right - bottom_left) / 2
    down = (bottom_left - top_left + bottom_right - top_right) / 2
    origin = corners.mean(axis=0) - (across + down) / 2
    steps = max(abs(across[1]), abs(down[0]))
    slight = steps <= min(_MOST_SLABS, 0.1 * across[0], 0.1 * down[1])
    sheared = _shear_twice(picture, origin, across, down) if slight else None
    if sheared is not None:
        return sheared
    width, height = round(np.hypot(*across)), round(np.hypot(*down))
    warp = np.column_stack([across / width, down / height, origin])
    return cv2.warpAffine(
        picture, warp, (width + 1, height + 1), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    )


def _shear_twice(
    picture: np.ndarray, origin: np.ndarray, across: np.ndarray, down: np.ndarray
) -> np.ndarray | None:
    """Slides columns, then rows, in slabs. None if that would reach outside the picture."""
    slope = across[1] / across[0]
    width, height = round(across[0]) + 1, round(down[1] - slope * down[0]) + 1
    lefts = np.rint(origin[0] + down[0] / (height - 1) * np.arange(height)).astype(int)
    first, last = lefts.min(), lefts.max() + width
    tops = np.rint(origin[1] + slope * (np.arange(first, last) - origin[0])).astype(int)
    if min(first, tops.min()) < 0 or last > picture.shape[1] or tops.max() + height > picture.shape[0]:
        return None
    level = np.empty((height, last - first, *picture.shape[2:]), np.uint8)
    for start, end, top in _slabs(tops):
        level[:, start:end] = picture[top : top + height, first + start : first + end]
    tile = np.empty((height, width, *picture.shape[2:]), np.uint8)
    for start, end, left in _slabs(lefts - first):
        tile[start:end] = level[start:end, left : left + width]
    return tile


def _slabs(shifts: np.ndarray) -> list[tuple[int, int, int]]:
    """Start, end and value of each run of equal shifts."""
    bounds = [0, *(np.flatnonzero(shifts[1:] != shifts[:-1]) + 1).tolist(), len(shifts)]
    return [(start, end, shifts.item(start)) for start, end in pairwise(bounds)]


def _unbend(picture: np.ndarray, corners: np.ndarray, bows: np.ndarray) -> np.ndarray:
    """A Coons patch, which follows four sides that a lens has bowed or a tilted camera has tapered."""
    sides = np.hypot(*(corners - corners[_PREVIOUS]).T)
    width, height = round(max(sides[1], sides[3])) + 1, round(max(sides[0], sides[2])) + 1
    # The mesh overhangs the tile by half a cell, where `resize` would otherwise repeat its last node.
    columns, rows = -(-width // _MESH) + 1, -(-height // _MESH) + 1
    u = ((np.arange(columns) * _MESH - 0.5) / (width - 1))[None, :, None]
    v = ((np.arange(rows) * _MESH - 0.5) / (height - 1))[:, None, None]
    top = corners[0] * (1 - u) + corners[1] * u + bows[0] * 4 * u * (1 - u)
    bottom = corners[3] * (1 - u) + corners[2] * u + bows[2] * 4 * u * (1 - u)
    mesh = top * (1 - v) + bottom * v + (bows[3] * (1 - u) + bows[1] * u) * 4 * v * (1 - v)
    mesh = mesh.astype(np.float32)
    tile = np.empty((height, width, *picture.shape[2:]), np.uint8)
    # A band at a time, so that the places stay in the cache.
    for row in range(0, rows - 1, _BAND):
        band = tile[row * _MESH : (row + _BAND) * _MESH]
        places = cv2.resize(mesh[row : row + _BAND + 1], None, fx=_MESH, fy=_MESH)[_MESH // 2 :, _MESH // 2 :]
        cv2.remap(picture, places[: len(band), :width], None, cv2.INTER_NEAREST, band, cv2.BORDER_REPLICATE)
    return tile
