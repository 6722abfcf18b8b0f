"""Shows where on a tile a feature's value comes from."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from edge.features.catalogue import FEATURES, LOOKS, REFERENCES, STEPS
from edge.features.learnt import CELL, UNIT, MapNetwork, window
from edge.features.plan import Plan
from edge.features.statistics import GRID, cell_peaks


def heat_map(
    feature: str, tile: np.ndarray, reference: Any = None, networks: Mapping[str, MapNetwork] | None = None
) -> np.ndarray:
    """The feature's map as the feature weighs it: from 0 to 1, at the tile's size."""
    (found,) = Plan([FEATURES[feature].map], networks=networks)(tile)
    size, heat = (tile.shape[1], tile.shape[0]), found.astype(np.float32)
    if look := LOOKS.get(FEATURES[feature].map):
        heat, cell = np.exp((heat[..., 0] - heat[..., 0].max()) / UNIT), CELL << look.halvings
        # The last cells overhang the tile.
        heat = window(cv2.resize(heat, None, fx=cell, fy=cell), 0, 0, *tile.shape[:2])
    elif reference is not None:
        cells, looks = Plan([REFERENCES[feature]])(tile)[0], np.asarray(reference, np.float32)
        best = min(range(looks.shape[1]), key=lambda look: STEPS[feature].kernel(cells, looks[:, [look]]))
        unusual = ((cells - looks[0, best]) * looks[1, best]).reshape(GRID, GRID)
        if FEATURES[feature].peak:
            # Each cell's map, scaled so that its peak is as bright as the cell is unusual.
            weights = np.maximum(unusual, 0) ** 2 / np.exp(cell_peaks(found)).reshape(GRID, GRID)
            heat *= cv2.resize(weights, found.shape[::-1], interpolation=cv2.INTER_NEAREST)
        else:
            heat = np.abs(unusual)
    elif not FEATURES[feature].peak:
        heat = cv2.GaussianBlur(heat, (0, 0), max(0.5, min(found.shape) / 60))
    region = np.zeros((GRID, GRID), np.float32)
    region[FEATURES[feature].region] = 1
    heat = cv2.resize(heat, size) * cv2.resize(region, size, interpolation=cv2.INTER_NEAREST)
    return heat / max(float(heat.max()), 1e-9)
