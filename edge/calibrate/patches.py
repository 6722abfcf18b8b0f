"""Finds a chart of 6 by 4 plain squares in a picture. OpenCV 4 has its own finder only in an add-on."""

import cv2
import numpy as np

from edge.terms.errors import TilegateError

COLUMNS, ROWS = 6, 4
WORKING_PX = 800
LEAST_SQUARE_PX = 10
LEAST_FOUND = 16
EDGE_LEVELS = (8, 16, 32)
"""Steps between neighbouring pixels that count as an edge. A noisy picture needs a higher one."""


def read_patches(picture: np.ndarray) -> np.ndarray:
    """(4, 6, 3): the mean of the middle of each square. Any corner may come first."""
    scale = min(1, WORKING_PX / max(picture.shape))
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(cv2.blur(picture, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    for level in EDGE_LEVELS:
        to_grid = _fit_grid(_squares(steps.max(axis=2) < level))
        if to_grid is not None:
            cell = 20
            to_cells = np.array([[cell, 0, cell / 2], [0, cell, cell / 2], [0, 0, 1]]) @ to_grid
            cells = cv2.warpPerspective(picture, to_cells, (COLUMNS * cell, ROWS * cell))
            middle = slice(cell // 4, -cell // 4)
            return cells.reshape(ROWS, cell, COLUMNS, cell, 3)[:, middle, :, middle].mean(axis=(1, 3))
    raise TilegateError(
        "No chart of 6 by 4 patches is in view. Lay all of it flat, out of any glare; it must span a "
        "fifth of the view or more."
    )


def _squares(plain: np.ndarray) -> np.ndarray:
    """The centres of plain squares that have a neighbour of about their size."""
    found = []
    for outline in cv2.findContours(plain.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, sides, _ = cv2.minAreaRect(outline)
        side = max(sides)
        if side >= LEAST_SQUARE_PX and cv2.contourArea(outline, oriented=True) < -0.75 * side**2:
            found.append((*centre, side))
    if len(found) < LEAST_FOUND:
        return np.empty((0, 2))
    squares = np.array(found)
    side = np.median(squares[:, 2])
    centres = squares[np.abs(squares[:, 2] / side - 1) < 0.25, :2]
    near = np.linalg.norm(centres[:, None] - centres, axis=2) < 2 * side
    return centres[near.sum(axis=1) > 1]


def _fit_grid(centres: np.ndarray) -> np.ndarray | None:
    """The homography from pixels to column and row. A black patch may be missed, as may a few others."""
    if len(centres) < LEAST_FOUND:
        return None
    centres = centres.astype(np.float32)
    box = cv2.boxPoints(cv2.minAreaRect(centres))
    if np.linalg.norm(box[1] - box[0]) < np.linalg.norm(box[2] - box[1]):
        box = np.roll(box, 1, axis=0)
    corners = np.array([(0, 0), (COLUMNS - 1, 0), (COLUMNS - 1, ROWS - 1), (0, ROWS - 1)], np.float32)
    places = cv2.perspectiveTransform(centres[None], cv2.getPerspectiveTransform(box, corners))[0].round()
    to_grid = cv2.findHomography(centres, places)[0]
    if to_grid is None or len(np.unique(places, axis=0)) < len(places):
        return None
    misses = cv2.perspectiveTransform(centres[None], to_grid)[0] - places
    return to_grid if np.abs(misses).max() < 0.15 else None
