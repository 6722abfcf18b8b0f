"""Learns what each cell of a map looks like on good tiles."""

import numpy as np

from edge.features.statistics import GRID

VARIANCE_FLOOR = 0.003
POOLED_TILES = 4
"""A cell's variance on one face is drawn toward that of all cells, as if by so many more tiles."""


def fit_reference(cells: np.ndarray, faces: np.ndarray | None = None) -> np.ndarray:
    """(2, looks, GRID²): the means and inverse deviations of each way that a good tile may look."""
    shown = [] if faces is None else [cells[faces == face] for face in np.unique(faces[faces >= 0])]
    means, variances = _of_faces(shown) if shown else _of_plain_tiles(cells)
    return np.array([means, (variances + VARIANCE_FLOOR) ** -0.5], np.float32)


def _of_plain_tiles(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One look. Each cell is pooled with its mirror images, since a tile may lie either way round."""

    def mirrored(values: np.ndarray) -> np.ndarray:
        grid = values.reshape(GRID, GRID)
        return ((grid + grid[::-1] + grid[:, ::-1] + grid[::-1, ::-1]) / 4).reshape(1, -1)

    mean = mirrored(cells.mean(axis=0))
    return mean, mirrored(np.square(cells - mean).mean(axis=0))


def _of_faces(faces: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Two looks for each face: as it lies, and turned half round."""
    means = np.array([cells.mean(axis=0) for cells in faces])
    squares = np.array([np.square(cells - cells.mean(axis=0)).sum(axis=0) for cells in faces])
    freedom = np.array([[len(cells) - 1] for cells in faces])
    pooled = squares.mean(axis=1).sum() / max(freedom.sum(), 1)
    variances = (squares + POOLED_TILES * pooled) / (freedom + POOLED_TILES)
    return np.r_[means, means[:, ::-1]], np.r_[variances, variances[:, ::-1]]
