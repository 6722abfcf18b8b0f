"""Map-to-number steps. Strengths are logs, so that a difference of two features is a ratio."""

from functools import cache
from math import log, sqrt

import cv2
import numpy as np

GRID = 10
"""A map is cut into this many cells along each side."""

# Added before taking a log, so that a blank map is defined and one grey level is no large change.
PEAK_FLOOR = 3.0
MEAN_FLOOR = 0.5
_PEAK_LOGS = np.log(np.arange(256) + PEAK_FLOOR).astype(np.float32)


def mean(found: np.ndarray) -> float:
    return log(cv2.norm(found, cv2.NORM_L1) / found.size + MEAN_FLOOR)


def sharpness(full: np.ndarray, quarter: np.ndarray) -> float:
    """The change from pixel to pixel, against that at a quarter of the size. Blur takes the first sooner."""
    fine, coarse = (
        (
            cv2.norm(picture[1:], picture[:-1], cv2.NORM_L1)
            + cv2.norm(picture[:, 1:], picture[:, :-1], cv2.NORM_L1)
        )
        / picture.size
        for picture in (full, quarter)
    )
    return log((fine + 0.1) / (coarse + 0.3))


def tint(plane: np.ndarray) -> float:
    """The mean of an a* or b* plane in tens, which makes 0.1 about as visible as in a log."""
    return (cv2.norm(plane, cv2.NORM_L1) / plane.size - 128) / 10


def deviation(found: np.ndarray) -> float:
    average = cv2.norm(found, cv2.NORM_L1) / found.size
    variance = cv2.norm(found, cv2.NORM_L2SQR) / found.size - average * average
    return log(sqrt(max(variance, 0)) + MEAN_FLOOR)


def peak(found: np.ndarray) -> float:
    return log(cv2.norm(found, cv2.NORM_INF) + PEAK_FLOOR)


def peak_inside(found: np.ndarray, rows: bool, columns: bool) -> float:
    """The peak once a tenth is left out at both ends of the `rows`, the `columns` or both."""
    height, width = found.shape
    top, left = rows * (height // GRID), columns * (width // GRID)
    return peak(found[top : height - top, left : width - left])


def peak_at_rim(found: np.ndarray, ends: bool) -> float:
    """The peak within a tenth of the top and bottom (`ends`) or of the sides, corners apart."""
    height, width = found.shape
    top, left = height // GRID + 1, width // GRID + 1
    if ends:
        return max(peak(found[:top, left:-left]), peak(found[-top:, left:-left]))
    return max(peak(found[top:-top, :left]), peak(found[top:-top, -left:]))


def peak_at_corners(found: np.ndarray) -> float:
    height, width = found.shape
    top, left = height // GRID + 1, width // GRID + 1
    return max(
        peak(found[:top, :left]),
        peak(found[:top, -left:]),
        peak(found[-top:, :left]),
        peak(found[-top:, -left:]),
    )


def share_above(found: np.ndarray, grey_levels: int) -> float:
    count = cv2.countNonZero(cv2.threshold(found, grey_levels, 1, cv2.THRESH_BINARY)[1])
    return log(count / found.size + 2e-4)


def difference(first: float, second: float) -> float:
    return first - second


def magnitude(value: float) -> float:
    return abs(value)


def _gridded(found: np.ndarray) -> np.ndarray:
    height, width = found.shape
    if height >= GRID and width >= GRID:
        return found
    return cv2.resize(found, (max(width, GRID), max(height, GRID)), interpolation=cv2.INTER_NEAREST)


@cache
def _cuts(length: int) -> np.ndarray:
    return np.arange(GRID + 1) * length // GRID


def cell_peaks(found: np.ndarray) -> np.ndarray:
    """The log of each cell's peak, row by row: (GRID²,)."""
    found = _gridded(found)
    height, width = found.shape
    # Bands of one height that overlap by the remainder: four times faster than `reduceat` on rows.
    step = height // GRID
    shape = (GRID, height - step * (GRID - 1), width)
    bands = np.ndarray(shape, np.uint8, found, strides=(step * width, width, 1))
    peaks = np.maximum.reduceat(np.maximum.reduce(bands, 1), _cuts(width)[:-1], 1)
    return _PEAK_LOGS.take(peaks.ravel())


def _cell_averages(thumbnail: np.ndarray) -> np.ndarray:
    return cv2.resize(thumbnail.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()


def cell_means(thumbnail: np.ndarray) -> np.ndarray:
    """The log of each cell's mean, row by row: (GRID²,)."""
    return np.log(_cell_averages(thumbnail) + MEAN_FLOOR)


def cell_tints(plane: np.ndarray) -> np.ndarray:
    return (_cell_averages(plane) - 128) / 10


def ranked(cells: np.ndarray) -> np.ndarray:
    return np.sort(cells)


def at_rank(ordered: np.ndarray, rank: int) -> float:
    return ordered.item(rank)


def less_typical(cells: np.ndarray, typical: float) -> np.ndarray:
    return cells - np.float32(typical)


def most_unusual(cells: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The highest z-score of a cell against the good tiles at that place.

    `usual` is (2, looks, GRID²): the means and inverse deviations of each way that a good tile may
    look, such as the faces of a print. The look that fits best counts. `cells` may be a batch.
    """
    return _worst_cell_of_best_look((cells[..., None, :] - usual[0]) * usual[1])


def most_different(cells: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """As `most_unusual`, but too low counts as much as too high."""
    return _worst_cell_of_best_look(np.abs(cells[..., None, :] - usual[0]) * usual[1])


def _worst_cell_of_best_look(scores: np.ndarray) -> np.ndarray:
    return np.minimum.reduce(np.maximum.reduce(scores, -1), -1)
