"""The steps around a learnt map's network: what it is shown, and the statistics of what it finds.

A network sees blocks of `BLOCK` pixels as channels, which int8 kernels work through three times faster than
plain pixels. For each cell of `CELL` pixels it gives the log odds of a defect, then a logit for each kind.
"""

from collections.abc import Callable

import cv2
import numpy as np

from edge.features import kernels

BLOCK, CELL, STRIDE = 4, 8, 16
"""A picture's sides must divide by `STRIDE`."""
MARGIN = 8
"""At least so much is mirrored around a tile, as in training: any other border gives false peaks along the rim."""
PATCH, PLACE = 48, 32
"""A close look takes in `PATCH` pixels, to judge the `PLACE` in their middle."""
UNSEEN = -12.0
"""The log odds of a cell that got no close look."""
SHARE_OF_PLACES, LEAST_PLACES = 0.04, 32
"""So many get a close look."""
TOPS = (1, 4, 16, 64)
"""A map is summed up by the means of so many of its strongest cells."""
UNIT = 4
"""Log odds are counted in fours, which makes 0.1 about as large a change as in any other feature."""
MOST_KINDS = 8
_BLUR = 5
_BAND_PX = 2**20
"""Suspects are sought in so many pixels at a time, which stay in the cache."""

MapNetwork = Callable[[np.ndarray], np.ndarray]
"""From `blocks` to float32 (pictures, rows, columns, 1 + kinds)."""


def blocks(logs: np.ndarray) -> np.ndarray:
    """uint8 (rows, columns, 16 channels) of a contiguous picture, each block row by row."""
    runs = logs.reshape(len(logs) // BLOCK, BLOCK, -1).view(np.uint32 if logs.ndim == 2 else f"V{3 * BLOCK}")
    gathered = np.empty((len(runs), runs.shape[2], BLOCK), runs.dtype)
    for row in range(BLOCK):
        gathered[..., row] = runs[:, row]
    return gathered.view(np.uint8)


def with_channels(picture: np.ndarray) -> np.ndarray:
    """B, G, R, even of a grey picture."""
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)


def look(picture: np.ndarray, mean_level: float, network: MapNetwork) -> np.ndarray:
    """(rows, columns, 1 + kinds), for every cell of the picture."""
    (above, below), (before, after) = map(margins, picture.shape[:2])
    logs = kernels.logs(picture, mean_level)
    padded = cv2.copyMakeBorder(logs, above, below, before, after, cv2.BORDER_REFLECT_101)
    found = network(blocks(padded)[None])[0]
    return found[above // CELL : -(below // CELL), before // CELL : -(after // CELL)]


def margins(side: int) -> tuple[int, int]:
    """Before and after. The first is whole cells, so that the cells start at the tile's corner."""
    spare = -(side + 2 * MARGIN) % STRIDE
    return MARGIN + spare // CELL * CELL, MARGIN + spare % CELL


class Recall:
    """The work of a close look. A second look, at the same tile with a few pixels changed, repeats only theirs.

    It holds views of the tile, so give the changed one as a copy.
    """

    def __init__(self) -> None:
        self._bands: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._looks: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def sharpest(self, top: int, band: np.ndarray, rows: slice) -> np.ndarray:
        before = self._bands.get(top)
        if not before or cv2.norm(before[0], band, cv2.NORM_INF):
            before = self._bands[top] = band, _sharpest(band, rows)
        return before[1]

    def look_at(
        self, places: np.ndarray, patches: np.ndarray, mean_level: float, network: MapNetwork
    ) -> np.ndarray:
        level, numbers = round(mean_level), places @ (2**16, 1)
        if level not in self._looks:
            self._looks[level] = numbers, patches, look_at_patches(patches, level, network)
            return self._looks[level][2]
        old_numbers, old_patches, old_seen = self._looks[level]
        order = old_numbers.argsort()
        twins = order.take(old_numbers.searchsorted(numbers, sorter=order), mode="clip")
        seen, changed = old_seen[twins], (patches != old_patches[twins]).any(axis=(1, 2))
        if changed.any():
            seen[changed] = look_at_patches(patches[changed], level, network)
        return seen


def suspects(full: np.ndarray, recall: Recall | None = None) -> np.ndarray:
    """(places, 2): the row and column of each `PLACE` with the sharpest small marks, lighter or darker."""
    recall, reach, bands = recall or Recall(), _BLUR // 2, []
    height = max(1, _BAND_PX // (PLACE * full.shape[1])) * PLACE
    for top in range(0, len(full), height):
        above = min(top, reach)
        bands.append(
            recall.sharpest(top, full[top - above : top + height + reach], np.s_[above : above + height])
        )
    peaks = np.vstack(bands)
    count = max(LEAST_PLACES, round(peaks.size * SHARE_OF_PLACES))
    return np.column_stack(np.divmod(np.argsort(~peaks.ravel(), kind="stable")[:count], peaks.shape[1]))


def _sharpest(band: np.ndarray, rows: slice) -> np.ndarray:
    """For each `PLACE` in those rows, the most that a pixel differs from its blur."""
    marks, width = cv2.absdiff(band, cv2.blur(band, (_BLUR, _BLUR)))[rows], band.shape[1]
    whole = len(marks) // PLACE * PLACE
    highest = np.maximum.reduce(marks[:whole].reshape(-1, PLACE, width), 1)
    if whole < len(marks):
        highest = np.vstack([highest, marks[whole:].max(axis=0)])
    return np.maximum.reduceat(highest, np.arange(0, width, PLACE), 1)


def window(picture: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    """A part of the picture, mirrored where it overhangs."""
    above, before = max(-top, 0), max(-left, 0)
    part = picture[top + above : top + height, left + before : left + width]
    if part.shape[:2] == (height, width):
        return part
    below, after = height - above - part.shape[0], width - before - part.shape[1]
    return cv2.copyMakeBorder(part, above, below, before, after, cv2.BORDER_REFLECT_101)


def patches_at(picture: np.ndarray, places: np.ndarray, side: int = PATCH) -> np.ndarray:
    corners = places * PLACE - (side - PLACE) // 2
    return np.array([window(picture, top, left, side, side) for top, left in corners.tolist()])


def look_at_patches(patches: np.ndarray, mean_level: float, network: MapNetwork) -> np.ndarray:
    """(patches, rows, columns, 1 + kinds), for the cells of each one's `PLACE`."""
    stacked = blocks(kernels.logs(patches.reshape(-1, PATCH), mean_level))
    rim = (PATCH - PLACE) // 2 // CELL
    middle = slice(rim, -rim)
    return network(stacked.reshape(len(patches), -1, *stacked.shape[1:]))[:, middle, middle]


def look_closely(
    full: np.ndarray, mean_level: float, network: MapNetwork, recall: Recall | None = None
) -> np.ndarray:
    """As `look`, but only at the `suspects`."""
    recall = recall or Recall()
    places, cells = suspects(full, recall), PLACE // CELL
    seen = recall.look_at(places, patches_at(full, places), mean_level, network)
    rows, columns = (-(-side // PLACE) for side in full.shape)
    found = np.full((rows, cells, columns, cells, seen.shape[-1]), UNSEEN, np.float32)
    found[places[:, 0], :, places[:, 1]] = seen
    return found.reshape(rows * cells, columns * cells, -1)[
        : -(-len(full) // CELL), : -(-full.shape[1] // CELL)
    ]


def strongest(found: np.ndarray) -> np.ndarray:
    """The running total of the log odds of the strongest cells, in `UNIT`s."""
    return np.cumsum(np.sort(found[..., 0], axis=None)[: -1 - max(TOPS) : -1]) / UNIT


def mean_of_top(totals: np.ndarray, cells: int) -> float:
    cells = min(cells, len(totals))
    return totals.item(cells - 1) / cells


def kinds_of(found: np.ndarray) -> np.ndarray:
    """The log odds of each kind at the strongest cells, in `UNIT`s. A sure defect holds many at the int8 limit."""
    odds = found[..., 0]
    cells = found[odds == odds.max()]
    kinds = cells[:, 1:].mean(axis=0)
    return (cells[0, 0] + kinds - np.logaddexp.reduce(kinds)) / UNIT
