"""Finds the one whole tile in a picture, or says what is wrong."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.vision.belt import Belt, Piece, Scene, belt_at_border, survey
from edge.vision.cropped import scene_on_belt
from edge.vision.outline import trace
from edge.vision.straighten import straighten

NO_TILE = "no tile is in view"
CUT = "the tile is only partly in view"
SEVERAL = "more than one tile is in view"
TOUCHING = "tiles are touching, or one is in pieces"
MISSHAPEN = "the outline is not one rectangle: tiles are touching, or one is broken"

MOST_RIM_SHARE = 0.3
"""A loose crop leaves a ragged rim. Only more ground than this can show that a tile is not whole."""
_LEAST_GAP_CELLS = 3.5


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
    """For a uint8 picture, grey or BGR, that either shows belt around a tile or is cropped to the tile."""
    scene = scene_on_belt(picture)
    if scene is None:
        return Located(picture)
    if sum(not piece.cut and piece.area > scene.pieces[0].area / 4 for piece in scene.pieces) > 1:
        located = Located(picture, SEVERAL)
    else:
        located = _cut_out(picture, scene, None)
    return Located(picture) if located.problem and 1 - scene.share < MOST_RIM_SHARE else located


def locate_on_belt(
    picture: np.ndarray, belt: Belt | None = None, at: tuple[float, float] | None = None
) -> Located:
    """For a frame that is known to show the belt, so that a plain one is an empty belt.

    Of several tiles it takes the one at `at` (x, y), or else in the middle.
    """
    return _cut_out(picture, survey(picture, belt or belt_at_border(picture)), at)


def _cut_out(picture: np.ndarray, scene: Scene, at: tuple[float, float] | None) -> Located:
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
    outline = trace(picture, scene, piece)
    if outline is None:
        return Located(picture, MISSHAPEN)
    corners = [(corner.real, corner.imag) for corner in outline.corners]
    if not all(0 <= x <= width - 1 and 0 <= y <= height - 1 for x, y in corners):
        return Located(picture, CUT)
    return Located(straighten(picture, outline), corners=np.array(corners))


def _adjoin(piece: Piece, other: Piece, cell: float) -> bool:
    middle, (width, height), degrees = cv2.minAreaRect(piece.contour)
    grown = middle, (width + 2 * _LEAST_GAP_CELLS * cell, height + 2 * _LEAST_GAP_CELLS * cell), degrees
    return bool(cv2.rotatedRectangleIntersection(grown, cv2.minAreaRect(other.contour))[0])
