"""Cuts a tile out of its picture, square to the axes.

Pixels are moved, never blended. Blending would halve the contrast of a hairline, and would smooth the
glaze's grain by an amount that depends on the angle. Nor is the tile ever shrunk, which could skip one.
"""

import math

import cv2
import numpy as np

from edge.vision.outline import Outline

MARGIN = 1.0
"""Pixels trimmed beyond the blur of the edge, since moving whole pixels is right only to half of one."""
SLACK = 1.0
"""Pixels by which a side may be off the axis, or off its fellow's direction, and count as not."""
_BLOCK_MARGIN = 0.5
_LEAST_BLOCK = {False: 20, True: 6}
"""Smaller blocks are slower than a warp, for a straight tile and for a bent one."""
_MESH = 32
_BAND = 4


def straighten(picture: np.ndarray, outline: Outline) -> np.ndarray:
    """What lies within the outline, by the quickest way that fits. A view, if the tile lies square."""
    patch = _Patch(outline, MARGIN)
    if square := patch.square:
        left, top, right, bottom = square
        return picture[top : bottom + 1, left : right + 1]
    if patch.in_blocks:
        return _copy_blocks(picture, _Patch(outline, MARGIN + _BLOCK_MARGIN))
    return _remap(picture, patch) if patch.bent else _warp(picture, patch)


def places_of(outline: Outline, points: np.ndarray) -> np.ndarray:
    """From x and y on the straightened tile to those in the picture, within half a pixel."""
    patch = _Patch(outline, MARGIN)
    return points + square[:2] if (square := patch.square) else patch.at(*points.T)


class _Patch:
    """A Coons patch: it maps the straightened tile into four sides that may be bowed or tapered.

    Points are complex numbers, x + iy.
    """

    def __init__(self, outline: Outline, margin: float) -> None:
        inward, trim = outline.inward, outline.blur + margin
        self.corners = [
            corner + (inward[n] + inward[n - 1]) * trim for n, corner in enumerate(outline.corners)
        ]
        self.bows = [normal * bow for normal, bow in zip(inward, outline.bows, strict=True)]
        (a, b, c, d), (top, right, bottom, left) = self.corners, self.bows
        self.width = math.ceil(max(abs(b - a), abs(c - d), abs((b - a + c - d) / 2 + right - left))) + 1
        self.height = math.ceil(max(abs(d - a), abs(c - b), abs((d - a + c - b) / 2 + bottom - top))) + 1
        self.bent = abs(a - b + c - d) > 2 * SLACK or max(map(abs, self.bows)) > SLACK / 2

    @property
    def square(self) -> tuple[int, int, int, int] | None:
        """Its first and last pixels, left, top, right and bottom, if it lies square to the picture."""
        a, b, c, d = self.corners
        if (
            self.bent
            or max(abs((a - d).real), abs((b - c).real), abs((a - b).imag), abs((c - d).imag)) > SLACK
        ):
            return None
        left, right = round(max(a.real, d.real)), round(min(b.real, c.real))
        return left, round(max(a.imag, b.imag)), right, round(min(c.imag, d.imag))

    @property
    def in_blocks(self) -> bool:
        return self.block >= _LEAST_BLOCK[self.bent]

    @property
    def block(self) -> int:
        """The side of a square over which the mapping strays half a pixel at most from a plain shift."""
        (a, b, c, d), (top, right, bottom, left) = self.corners, self.bows
        across = [
            (side + 4 * s * bow) / (self.width - 1) - 1
            for side, bow in ((b - a, top), (c - d, bottom))
            for s in (1, -1)
        ]
        down = [
            (side + 4 * s * bow) / (self.height - 1) - 1j
            for side, bow in ((d - a, left), (c - b, right))
            for s in (1, -1)
        ]
        in_x = max(abs(drift.real) for drift in across) + max(abs(drift.real) for drift in down)
        in_y = max(abs(drift.imag) for drift in across) + max(abs(drift.imag) for drift in down)
        return int(1 / max(in_x, in_y, 1e-4))

    def places(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(rows, columns, 2): x and y in the picture of these points of the straightened tile."""
        return self.at(columns, rows[:, None])

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        (a, b, c, d), (top, right, bottom, left) = self.corners, self.bows
        u, v = x / (self.width - 1), y / (self.height - 1)
        sag = 4 * u * (1 - u)
        upper, lower = a + (b - a) * u + top * sag, d + (c - d) * u + bottom * sag
        points = upper + (lower - upper) * v + (left + (right - left) * u) * (4 * v * (1 - v))
        return points.view(float).reshape(*points.shape, 2)

    def blank(self, picture: np.ndarray) -> np.ndarray:
        return np.empty((self.height, self.width, *picture.shape[2:]), np.uint8)


def _copy_blocks(picture: np.ndarray, patch: _Patch) -> np.ndarray:
    """A tile that is nearly square to the frame is copied in blocks, each row of a block as one item."""
    block = patch.block
    xs, ys = (np.array([*range(0, side, block), side]) for side in (patch.width, patch.height))
    half_widths, half_heights = (xs[1:] - xs[:-1] - 1) / 2, (ys[1:] - ys[:-1] - 1) / 2
    middles = patch.places(xs[:-1] + half_widths, ys[:-1] + half_heights)
    # A bowed side may graze the picture's edge.
    lefts = np.minimum(np.abs(middles[..., 0] - half_widths), picture.shape[1] - 1 - 2 * half_widths)
    tops = np.minimum(np.abs(middles[..., 1].T - half_heights), picture.shape[0] - 1 - 2 * half_heights).T
    source = np.ascontiguousarray(picture)
    down, across = source.strides[:2]
    run = np.dtype((np.void, block * across))
    starts = np.rint(tops).astype(np.intp) * down + np.rint(lefts).astype(np.intp) * across
    # The last block of a row is copied whole, and then cut off.
    tile = np.empty((patch.height, (len(xs) - 1) * block, *picture.shape[2:]), np.uint8)
    rows = tile.reshape(patch.height, -1).view(run)
    for top, height, band in zip(ys.tolist(), np.diff(ys).tolist(), starts, strict=False):
        last = source.size - (height - 1) * down - run.itemsize
        blocks = np.ndarray((last + 1, height), run, source, strides=(1, down))
        rows[top : top + height] = blocks[np.minimum(band, last)].T
    return tile[:, : patch.width]


def _warp(picture: np.ndarray, patch: _Patch) -> np.ndarray:
    a, b, c, d = patch.corners
    across, down = (b - a + c - d) / 2, (d - a + c - b) / 2
    origin = (a + b + c + d) / 4 - (across + down) / 2
    axes = np.array([across / (patch.width - 1), down / (patch.height - 1), origin])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, np.array([axes.real, axes.imag]), (patch.width, patch.height), flags=flags)


def _remap(picture: np.ndarray, patch: _Patch) -> np.ndarray:
    # The mesh overhangs the tile by half a cell, where `resize` would otherwise repeat its last node.
    mesh = patch.places(*(np.arange(-0.5, side + _MESH, _MESH) for side in (patch.width, patch.height)))
    tile = patch.blank(picture)
    # A band at a time, so that the places stay in the cache.
    for row in range(0, math.ceil(patch.height / _MESH), _BAND):
        band = tile[row * _MESH : (row + _BAND) * _MESH]
        places = cv2.resize(mesh[row : row + _BAND + 1].astype(np.float32), None, fx=_MESH, fy=_MESH)
        places = places[_MESH // 2 :, _MESH // 2 :][: len(band), : patch.width]
        cv2.remap(picture, places, None, cv2.INTER_NEAREST, band, cv2.BORDER_REPLICATE)
    return tile
