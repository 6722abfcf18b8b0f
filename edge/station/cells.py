"""A coarse map of a tile's brightness. Dirt on the lens shades the same part of every tile."""

import cv2
import numpy as np

from edge.terms.signs import GRID

_POINTS = 6
"""Along each side of a cell. Few will do, since hundreds of tiles are averaged."""


def cells_of(tile: np.ndarray) -> tuple[float, ...]:
    points = cv2.resize(tile, (GRID * _POINTS, GRID * _POINTS), interpolation=cv2.INTER_LINEAR)
    grey = points if points.ndim == 2 else cv2.cvtColor(points, cv2.COLOR_BGR2GRAY)
    logs = (
        np.log(cv2.resize(grey, (GRID, GRID), interpolation=cv2.INTER_AREA) + np.float32(1)).ravel().tolist()
    )
    middle = sorted(logs)[len(logs) // 2]
    return tuple([level - middle for level in logs])
