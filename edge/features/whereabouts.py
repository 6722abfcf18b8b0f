"""Shows where on a tile a feature's value comes from."""

from typing import Any

import cv2
import numpy as np

from edge.features.catalogue import FEATURES, STEPS
from edge.features.statistics import GRID, PEAK_FLOOR, most_different

# The cells that a statistic looks at, as rows and columns of the grid.
_INSIDE, _RIM, _ALL = slice(1, -1), slice(None, None, GRID - 1), slice(None)
_REGIONS = {
    "inner": (_INSIDE, _INSIDE),
    "no_ends": (_INSIDE, _ALL),
    "no_sides": (_ALL, _INSIDE),
    "ends": (_RIM, _INSIDE),
    "sides": (_INSIDE, _RIM),
    "corners": (_RIM, _RIM),
}


def heat_map(
    feature: str, found: np.ndarray, tile_shape: tuple[int, ...], reference: Any = None
) -> np.ndarray:
    """The feature's map `found`, as the feature weighs it: from 0 to 1, at the tile's size."""
    size, heat = (tile_shape[1], tile_shape[0]), found.astype(np.float32)
    if reference is not None:
        usual = np.asarray(reference, np.float32).reshape(2, GRID, GRID)
        if STEPS[feature].kernel is most_different:
            cells = STEPS[STEPS[feature].inputs[0]].call(found).reshape(GRID, GRID)
            heat = np.abs(cells - usual[0]) * usual[1]
        else:
            mean, sharpness = (
                cv2.resize(part, found.shape[::-1], interpolation=cv2.INTER_NEAREST) for part in usual
            )
            heat = np.exp(np.clip((np.log(heat + PEAK_FLOOR) - mean) * sharpness, -20, 20) / 4)
    elif not FEATURES[feature].peak:
        heat = cv2.GaussianBlur(heat, (0, 0), max(0.5, min(found.shape) / 60))
    region = np.zeros((GRID, GRID), np.float32)
    region[_REGIONS.get(feature.rsplit(".", 1)[-1].removesuffix("_ratio"), (_ALL, _ALL))] = 1
    heat = cv2.resize(heat, size) * cv2.resize(region, size, interpolation=cv2.INTER_NEAREST)
    return heat / max(float(heat.max()), 1e-9)
