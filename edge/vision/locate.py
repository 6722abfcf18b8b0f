"""Finds the one whole tile in a picture, or says what is wrong."""

import cv2
import numpy as np

from edge.vision.belt import BeltLook, Piece, Scene, belt_at_border, survey
from edge.vision.cropped import scene_on_belt
from edge.vision.framing import Framing
from edge.vision.located import Located
from edge.vision.outline import trace
from edge.vision.straighten import straighten

NO_TILE = "no tile is in view"
CUT = "the tile is only partly in view"
ELSEWHERE = "no tile is in the middle of the view"
SEVERAL = "more than one tile is in view"
TOUCHING = "tiles are touching, or one is in pieces"
MISSHAPEN = "the outline is not one rectangle: tiles are touching, or one is broken"

MOST_RIM_SHARE = 0.3
"""A loose crop leaves a ragged rim. Only more ground than this can show that a tile is not whole."""
_LEAST_GAP_CELLS = 3.5


def locate(picture: np.ndarray, framing: Framing | None = None) -> Located:
    """For a uint8 picture, grey or BGR, that either shows belt around a tile or is cropped to the tile."""
    if framing and framing.is_cropped(picture.shape):
        return Located(picture)
    on_belt = bool(framing and framing.belt)
    scene = scene_on_belt(picture)
    if scene is None:
        return locate_on_belt(picture) if on_belt else Located(picture)
    height, width = picture.shape[:2]
    pieces = candidates = scene.pieces
    if sum(not piece.cut and piece.area > pieces[0].area / 4 for piece in pieces) > 1:
        candidates = []
    elif len(pieces) > 1:
        candidates = [
            p for p in pieces if cv2.pointPolygonTest(p.contour, (width / 2, height / 2), False) >= 0
        ]
    located = _cut_out(picture, scene, candidates[0]) if candidates else Located(picture, SEVERAL)
    loosely_cropped = located.problem and not on_belt and 1 - scene.share < MOST_RIM_SHARE
    return Located(picture) if loosely_cropped else located


def locate_on_belt(
    picture: np.ndarray, belt: BeltLook | None = None, sideways: bool = False, at: float | None = None
) -> Located:
    """For a frame that is known to show the belt, so that a plain one is an empty belt.

    It takes the tile that crosses the middle row, or row `at`; if tiles travel `sideways`, that column.
    No other will do, since the verdict goes to whatever is at that place on the belt.
    """
    scene = survey(picture, belt or belt_at_border(picture))
    if not scene.pieces:
        return Located(picture, NO_TILE)
    at = picture.shape[int(sideways)] / 2 if at is None else at
    extents = [piece.extent(sideways) for piece in scene.pieces]
    for piece, (start, end) in zip(scene.pieces, extents, strict=True):
        if start <= at <= end:
            located = _cut_out(picture, scene, piece)
            abreast = sum(first < end and last > start for first, last in extents) > 1
            return Located(picture, SEVERAL) if abreast and not located.problem else located
    return Located(picture, CUT if scene.pieces[0].cut else ELSEWHERE)


def _cut_out(picture: np.ndarray, scene: Scene, piece: Piece) -> Located:
    height, width = picture.shape[:2]
    if any(_adjoin(piece, other, scene.cell) for other in scene.pieces if other is not piece):
        return Located(picture, TOUCHING)
    if piece.cut:
        return Located(picture, CUT)
    outline = trace(picture, scene, piece)
    if outline is None:
        return Located(picture, MISSHAPEN)
    corners = [(corner.real, corner.imag) for corner in outline.corners]
    if not all(0 <= x <= width - 1 and 0 <= y <= height - 1 for x, y in corners):
        return Located(picture, CUT)
    return Located(straighten(picture, outline), corners=np.array(corners), outline=outline)


def _adjoin(piece: Piece, other: Piece, cell: float) -> bool:
    middle, (width, height), degrees = cv2.minAreaRect(piece.contour)
    grown = middle, (width + 2 * _LEAST_GAP_CELLS * cell, height + 2 * _LEAST_GAP_CELLS * cell), degrees
    return bool(cv2.rotatedRectangleIntersection(grown, cv2.minAreaRect(other.contour))[0])
