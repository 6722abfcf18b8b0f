"""Finds the one whole tile in a picture, or says what is wrong."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.vision.belt import Belt, Piece, Scene, belt_at_border, survey
from edge.vision.outline import trace
from edge.vision.straighten import straighten

NO_TILE = "no tile is in view"
CUT = "the tile is only partly in view"
SEVERAL = "more than one tile is in view"
TOUCHING = "tiles are touching, or one is in pieces"
MISSHAPEN = "the outline is not one rectangle: tiles are touching, or one is broken"

# What a picture must show before any of it is taken for belt. Otherwise it is cropped to the tile.
LEAST_CONTRAST = 32
LEAST_CONTRAST_IN_SPREADS = 4
LEAST_BELT_SHARE = 0.06
"""Less is the tile's own rim."""
LEAST_LIGHT_SHARE = 0.02
LEAST_DARK_SHARE = 0.12
"""Marks on a tile are mostly darker than it, so a dark thing must be larger to count as a tile."""
LEAST_SHARPNESS = 0.6
LEAST_SQUARENESS = 0.75

_LEAST_SIDE = 24
_GLANCE = (24, 24)
_SQUARE = np.ones((3, 3), np.uint8)


class Size(NamedTuple):
    width_mm: float
    length_mm: float
    squareness_mm: float
    """The difference between the diagonals."""


class Located(NamedTuple):
    tile: np.ndarray
    """The straightened tile. It is the whole picture if that is cropped, or if no tile could be cut out."""
    problem: str = ""
    """Why the tile must not pass, in plain words. Empty if there is one whole tile."""
    corners: np.ndarray | None = None
    """(4, 2): x and y in the picture, clockwise from the top left. None if `tile` is the whole picture."""
    size: Size | None = None


def locate(picture: np.ndarray) -> Located:
    """For a uint8 picture, grey or BGR, that either shows belt around a tile or is cropped to the tile.

    It shows belt only if most of its border is one plain colour, and on that ground lies something large
    and distinct whose edges are sharp, straight and at right angles. Stains, veins, rims and uneven light
    are not all of these.
    """
    if min(picture.shape[:2]) < _LEAST_SIDE:
        return Located(picture)
    belt = belt_at_border(picture)
    needed = max(LEAST_CONTRAST, LEAST_CONTRAST_IN_SPREADS * belt.spread)
    glance = belt.distance(cv2.resize(picture, _GLANCE, interpolation=cv2.INTER_NEAREST))
    if np.count_nonzero(glance >= min(needed, 255)) < LEAST_LIGHT_SHARE / 2 * glance.size:
        return Located(picture)
    scene = survey(picture, belt)
    if scene.contrast < needed or not _shows_tiles(picture, belt, scene):
        return Located(picture)
    largest = scene.pieces[0]
    if sum(not piece.cut and piece.area > largest.area / 4 for piece in scene.pieces) > 1:
        return Located(picture, SEVERAL)
    return _cut_out(picture, belt, scene, None)


def locate_on_belt(
    picture: np.ndarray, belt: Belt | None = None, at: tuple[float, float] | None = None
) -> Located:
    """For a frame that is known to show the belt, so that a plain one is an empty belt.

    Of several tiles it takes the one at `at` (x, y), or else in the middle.
    """
    belt = belt or belt_at_border(picture)
    return _cut_out(picture, belt, survey(picture, belt), at)


def _shows_tiles(picture: np.ndarray, belt: Belt, scene: Scene) -> bool:
    if not scene.pieces:
        return False
    height, width = picture.shape[:2]
    share = sum(piece.area for piece in scene.pieces) / (width * height)
    contour = scene.pieces[0].contour
    x, y = contour.mean(axis=0).astype(int).tolist()
    light = picture[y, x].mean() > sum(belt.colour) / len(belt.colour)
    if not (LEAST_LIGHT_SHARE if light else LEAST_DARK_SHARE) <= share <= 1 - LEAST_BELT_SHARE:
        return False

    def in_view(points: np.ndarray) -> np.ndarray:
        return ((points > 0.5) & (points < (width - 1.5, height - 1.5))).all(axis=1)

    rows, columns = scene.distance.shape
    cells = np.rint(contour[in_view(contour)] * ((columns - 1) / (width - 1), (rows - 1) / (height - 1)))
    column, row = cells.astype(int).T
    # Beside a sharp edge the belt is already clean, and within it the tile is already distinct.
    outer = cv2.erode(scene.distance, _SQUARE)[row, column]
    inner = cv2.dilate(scene.distance, _SQUARE)[row, column]
    sharp = (outer <= belt.step) & (inner >= LEAST_SHARPNESS * scene.contrast)
    if np.count_nonzero(sharp) <= 0.7 * len(sharp):
        return False

    polygon = cv2.approxPolyDP(contour, 1.5 * scene.cell, True)[:, 0]
    following = np.concatenate([polygon[1:], polygon[:1]])
    sides = (following - polygon)[in_view((following + polygon) / 2)].view(np.complex64)[:, 0]
    lengths = np.abs(sides)
    # Four times the angle is the same for all sides of a rectangle; twice the angle, for parallel sides.
    doubled = (sides / np.maximum(lengths, 1)) ** 2
    square, parallel = abs(lengths @ doubled**2), abs(lengths @ doubled)
    return bool(square > LEAST_SQUARENESS * lengths.sum() and parallel < 0.9 * lengths.sum())


def _cut_out(picture: np.ndarray, belt: Belt, scene: Scene, at: tuple[float, float] | None) -> Located:
    if not scene.pieces:
        return Located(picture, NO_TILE)
    height, width = picture.shape[:2]
    pieces = [piece for piece in scene.pieces if piece.area > scene.pieces[0].area / 50]
    piece = pieces[0]
    if len(pieces) > 1:
        point = at or (width / 2, height / 2)
        there = [piece for piece in pieces if cv2.pointPolygonTest(piece.contour, point, False) >= 0]
        if not there:
            return Located(picture, SEVERAL)
        piece = there[0]
        if any(_adjoin(piece, other, scene.cell) for other in pieces if other is not piece):
            return Located(picture, TOUCHING)
    if piece.cut:
        return Located(picture, CUT)
    outline = trace(picture, belt, piece, scene.cell)
    if outline is None:
        return Located(picture, MISSHAPEN)
    if outline.corners.min() < 0 or (outline.corners > (width - 1, height - 1)).any():
        return Located(picture, CUT)
    return Located(straighten(picture, outline), corners=outline.corners)


def _adjoin(piece: Piece, other: Piece, cell: float) -> bool:
    middle, (width, height), degrees = cv2.minAreaRect(piece.contour)
    grown = middle, (width + 5 * cell, height + 5 * cell), degrees
    return bool(cv2.rotatedRectangleIntersection(grown, cv2.minAreaRect(other.contour))[0])
