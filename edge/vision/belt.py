"""Tells the belt from what lies on it, in a thumbnail."""

import operator
from typing import NamedTuple

import cv2
import numpy as np

THUMBNAIL_SIDE = 128
LEAST_STEP = 12
"""Grey levels. Anything nearer to the belt's colour than this is belt."""
_BORDER_SAMPLES = 16
_BELT_SHARE_OF_BORDER = 0.6
LEAST_SIDE_CELLS = 6
_MOST_RAIL_SHARE = 0.15
_MOST_CRUMB_SHARE = 0.02
_SQUARE = np.ones((3, 3), np.uint8)


class BeltLook(NamedTuple):
    colour: tuple[int, ...]
    """One level, or B, G and R."""
    spread: int
    """The range of levels that most of the belt lies in."""

    @property
    def step(self) -> int:
        """What differs from the belt by more than this lies on it."""
        return max(LEAST_STEP, 2 * self.spread)

    def distance(self, pixels: np.ndarray) -> np.ndarray:
        """How far each pixel is from the belt, in the channel where it is furthest."""
        if pixels.ndim == 2:
            return cv2.absdiff(pixels, (self.colour[0], 0, 0, 0))
        blue, green, red = cv2.split(cv2.absdiff(pixels, (*self.colour, 0)))
        return cv2.max(cv2.max(blue, green), red)


class Piece(NamedTuple):
    """Something on the belt, in the picture's pixels."""

    contour: np.ndarray
    cells: np.ndarray
    """The contour in the thumbnail."""
    area: float
    """As a share of the picture."""
    cut: bool
    """It runs over the picture's edge."""

    def extent(self, sideways: bool) -> tuple[int, int]:
        """Its first and last row or, if `sideways`, column."""
        x, y, width, height = cv2.boundingRect(self.contour)
        return (x, x + width - 1) if sideways else (y, y + height - 1)


class Scene(NamedTuple):
    belt: BeltLook
    pieces: list[Piece]
    """Largest first."""
    cell: float
    """Pixels between two samples of the thumbnail."""
    contrast: float
    """The mean distance of the pieces from the belt."""
    distance: np.ndarray
    """The thumbnail, as distances from the belt."""

    @property
    def share(self) -> float:
        """How much of the picture the pieces cover."""
        return sum(piece.area for piece in self.pieces)


def belt_at_border(picture: np.ndarray) -> BeltLook:
    """The commonest colour around the picture's edge. Tiles may cover the rest of the edge."""
    down, across = len(picture) // _BORDER_SAMPLES or 1, picture.shape[1] // _BORDER_SAMPLES or 1
    sides = picture[0, ::across], picture[-1, ::across], picture[::down, 0], picture[::down, -1]
    border = np.concatenate(sides).tobytes()
    channels = 1 if picture.ndim == 2 else 3
    colour, spread = [], 0
    # So few numbers go quicker as lists than as arrays, and every cropped picture pays for this.
    for channel in range(channels):
        levels = sorted(border[channel::channels])
        most = int(len(levels) * _BELT_SHARE_OF_BORDER)
        spans = list(map(operator.sub, levels[most:], levels))
        narrowest = min(spans)
        colour.append(levels[spans.index(narrowest) + most // 2])
        spread = max(spread, narrowest)
    return BeltLook(tuple(colour), spread)


def survey(picture: np.ndarray, belt: BeltLook) -> Scene:
    """Finds what lies on the belt. Dust and guide rails are left out."""
    height, width = picture.shape[:2]
    cell = max(1.0, max(height, width) / THUMBNAIL_SIDE)
    columns, rows = max(2, round(width / cell)), max(2, round(height / cell))
    # The first and last samples lie on the very edge, so that a cut tile shows as cut.
    grid = np.array([[(width - 1) / (columns - 1), 0, 0], [0, (height - 1) / (rows - 1), 0]])
    thumbnail = cv2.warpAffine(picture, grid, (columns, rows), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    distance = belt.distance(thumbnail)
    contrast = cv2.mean(distance, cv2.threshold(distance, belt.step, 1, cv2.THRESH_BINARY)[1])[0]
    _, mask = cv2.threshold(distance, max(belt.step, contrast / 3), 1, cv2.THRESH_BINARY)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE)
    pieces = []
    for cells in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(cells)
        area = cv2.contourArea(cells) / ((rows - 1) * (columns - 1))
        rail = (w == columns or h == rows) and area < _MOST_RAIL_SHARE
        if min(w, h) >= LEAST_SIDE_CELLS and not rail:
            cut = x == 0 or y == 0 or x + w == columns or y + h == rows
            pieces.append(Piece(cv2.transform(cells.astype(np.float32), grid), cells, area, cut))
    pieces.sort(key=lambda piece: -piece.area)
    return Scene(
        belt, [p for p in pieces if p.area >= pieces[0].area * _MOST_CRUMB_SHARE], cell, contrast, distance
    )
