"""Tells the belt from what lies on it, in a thumbnail."""

from typing import NamedTuple

import cv2
import numpy as np

THUMBNAIL_SIDE = 128
LEAST_STEP = 12
"""Grey levels. Anything nearer to the belt's colour than this is belt."""
_BORDER_SAMPLES = 24
_BELT_SHARE_OF_BORDER = 0.6
_LEAST_SIDE_CELLS = 6
_SQUARE = np.ones((3, 3), np.uint8)


class Belt(NamedTuple):
    colour: tuple[float, ...]
    """One level, or B, G and R."""
    spread: float
    """The range of levels that most of the belt lies in."""

    @property
    def step(self) -> float:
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
    area: float
    cut: bool
    """It runs over the picture's edge."""


class Scene(NamedTuple):
    pieces: list[Piece]
    """Largest first."""
    cell: float
    """Pixels between two samples of the thumbnail."""
    contrast: float
    """The mean distance of the pieces from the belt."""
    distance: np.ndarray
    """The thumbnail, as distances from the belt."""


def belt_at_border(picture: np.ndarray) -> Belt:
    """The commonest colour around the picture's edge. Tiles may cover the rest of the edge."""
    down, across = (max(1, side // _BORDER_SAMPLES) for side in picture.shape[:2])
    sides = picture[0, ::across], picture[-1, ::across], picture[::down, 0], picture[::down, -1]
    levels = np.concatenate(sides)
    levels.sort(axis=0)
    most = int(len(levels) * _BELT_SHARE_OF_BORDER)
    spans = (levels[most:] - levels[:-most]).reshape(len(levels) - most, -1)
    channels = levels.reshape(len(levels), -1)
    starts = list(enumerate(spans.argmin(axis=0).tolist()))
    return Belt(
        tuple(channels.item(start + most // 2, channel) for channel, start in starts),
        max(spans.item(start, channel) for channel, start in starts),
    )


def survey(picture: np.ndarray, belt: Belt) -> Scene:
    """Finds what lies on the belt. Dust and guide rails are left out."""
    height, width = picture.shape[:2]
    cell = max(1.0, max(height, width) / THUMBNAIL_SIDE)
    size = np.array([max(2, round(width / cell)), max(2, round(height / cell))])
    # The first and last samples lie on the very edge, so that a cut tile shows as cut.
    pitch = (width - 1, height - 1) / (size - 1)
    grid = np.array([[pitch[0], 0, 0], [0, pitch[1], 0]])
    thumbnail = cv2.warpAffine(picture, grid, size.tolist(), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    distance = belt.distance(thumbnail)
    contrast = cv2.mean(distance, cv2.threshold(distance, belt.step, 1, cv2.THRESH_BINARY)[1])[0]
    _, mask = cv2.threshold(distance, max(belt.step, contrast / 3), 1, cv2.THRESH_BINARY)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE)
    columns, rows = size.tolist()
    pieces = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        area = cv2.contourArea(contour)
        rail = (w == columns or h == rows) and area < 0.15 * rows * columns
        if min(w, h) >= _LEAST_SIDE_CELLS and not rail:
            cut = x == 0 or y == 0 or x + w == columns or y + h == rows
            pieces.append(Piece((contour[:, 0] * pitch).astype(np.float32), area * cell * cell, cut))
    return Scene(sorted(pieces, key=lambda piece: -piece.area), cell, contrast, distance)
