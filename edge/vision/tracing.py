"""Traces a defect pixel by pixel, from the coarse cells in which a map saw it."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from edge.features import kernels

REACH = 20
"""Pixels around the cells that are searched at first."""
WIDENINGS = 3
"""So often the search is widened, while a thin defect runs out of it."""
FINE_PX = 250_000
"""Cells that cover more hold no thin defect."""
BROAD_SIDE = 64
"""A broad defect is sought on a copy of about this size."""
STANDS_OUT = 4.0
"""In deviations of the surface around it."""
LEVEL, ABOVE_NOISE = 0.45, 2.5
"""A defect ends where it has that share of its contrast, or comes within so many deviations of the surface."""
ALONG = 0.25
"""In long cells, the contrast is that which so many pixels reach for each pixel of their length."""
WITHIN = 0.5
"""The share of a defect that lies in its cells, at least."""
FILLS, RIVAL = 0.5, 0.7
"""Something thin must span that share of long cells, or have nothing near it with this share of its contrast."""
MOST_PIECES = 8
_GAP = np.ones((5, 5), np.uint8)

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""


class Trace(NamedTuple):
    left: int
    top: int
    mask: np.ndarray
    """uint8, 1 on the defect, cut to its box."""

    @classmethod
    def of(cls, mask: np.ndarray, left: int, top: int) -> "Trace":
        x, y, width, height = cv2.boundingRect(mask)
        return cls(left + x, top + y, mask[y : y + height, x : x + width])

    @property
    def box(self) -> Box:
        return self.left, self.top, self.left + self.mask.shape[1], self.top + self.mask.shape[0]

    @property
    def part(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return np.s_[top:bottom, left:right]

    @property
    def area(self) -> int:
        return int(cv2.countNonZero(self.mask))

    @property
    def hull(self) -> np.ndarray:
        """x and y of the corners of its convex hull."""
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=self[:2])
        return cv2.convexHull(np.concatenate(contours)).reshape(-1, 2)

    def within(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """The mask, in a box that holds it."""
        own = self.box
        borders = own[1] - top, bottom - own[3], own[0] - left, right - own[2]
        return cv2.copyMakeBorder(self.mask, *borders, cv2.BORDER_CONSTANT, value=0)


def span(hull: np.ndarray) -> float:
    """Across its two furthest pixels."""
    points = hull.astype(np.float32).view(np.complex64)
    return float(np.abs(points - points.T).max()) + 1


def trace_all(tile: np.ndarray, places: Sequence[Trace]) -> dict[int, Trace]:
    """By the number of its first place. A map may see a long crack in several."""
    found: dict[int, Trace] = {}
    boxes: dict[int, Box] = {}
    for number, cells in enumerate(places):
        traced = trace(tile, cells)
        left, top, right, bottom = traced.box
        near = (
            n
            for n, box in boxes.items()
            if box[0] < right and box[2] > left and box[1] < bottom and box[3] > top
        )
        own, traced = next(((n, both) for n in near if (both := _joined(found[n], traced))), (number, traced))
        found[own], boxes[own] = traced, traced.box
    return found


def trace(tile: np.ndarray, cells: Trace) -> Trace:
    """Something thin or something broad, whichever is stronger. Where neither stands out, as in a weave, the cells."""
    box = _around(cells.box, max(REACH, min(cells.mask.shape) // 3), tile.shape)
    window, inside = _cut(tile, box), cells.within(*box)
    length = math.hypot(*cells.mask.shape)
    spare = max(0, round(ALONG * (length - 2 * cells.area / length)))
    broad, thin = _broad(window, inside), None
    if cells.mask.size < FINE_PX:
        # A pinhole may have fewer pixels than are spared, and would then be measured as its blur.
        thin = _thin(window, inside, spare) or (_thin(window, inside, 0) if broad and spare else None)
    for contrast in sorted(filter(None, (broad, thin)), key=lambda each: -each.peak):
        mask = contrast.mask(inside)
        traced = Trace.of(mask, *box[:2])
        # What runs on where the map saw nothing is the product's own, such as a vein or the rim.
        if cv2.countNonZero(mask & inside) < WITHIN * traced.area:
            continue
        if not contrast.thin:
            return traced
        fills = math.hypot(*traced.mask.shape) > FILLS * length and spare > 0
        if (
            fills
            or cv2.minMaxLoc(contrast.values, (cv2.dilate(mask, _GAP) | inside) ^ 1)[1]
            <= RIVAL * contrast.peak
        ):
            return _followed(tile, contrast, traced, box)
    return cells


class _Contrast(NamedTuple):
    values: np.ndarray
    """uint8: how much each pixel differs from the surface."""
    peak: float
    level: float
    thin: bool = False
    darker: bool = False

    def mask(self, seeds: np.ndarray) -> np.ndarray:
        """What reaches the level, and hangs together with a strong pixel among the `seeds`."""
        marked = cv2.threshold(self.values, math.ceil(self.level) - 1, 1, cv2.THRESH_BINARY)[1]
        reached, waiting = cv2.dilate(marked, _GAP), seeds & marked
        for _ in range(MOST_PIECES):
            _, strongest, _, point = cv2.minMaxLoc(self.values, waiting)
            if strongest < (self.peak + self.level) / 2:
                break
            x, y, width, height = cv2.floodFill(reached, None, point, 2, flags=8)[3]
            waiting[y : y + height, x : x + width] &= reached[y : y + height, x : x + width]
        return (reached >> 1) & marked


def _thin(window: np.ndarray, inside: np.ndarray, spare: int) -> _Contrast | None:
    """Its peak is what `spare` pixels exceed."""
    sides = _residues(window)
    peaks = [_exceeded(side, inside, spare) for side in sides]
    darker = peaks[1] > peaks[0]
    values, peak = sides[darker], peaks[darker]
    noise = max(1.0, 1.25 * (cv2.mean(sides[0])[0] + cv2.mean(sides[1])[0]))
    if peak < STANDS_OUT * noise:
        return None
    # The highest pixel is the defect and the noise together.
    peak -= noise / (1 + spare)
    return _Contrast(values, peak, min(peak, max(LEVEL * peak, ABOVE_NOISE * noise)), True, darker)


def _exceeded(values: np.ndarray, inside: np.ndarray, spare: int) -> float:
    if not spare:
        return float(cv2.minMaxLoc(values, inside)[1])
    counts = cv2.calcHist([values], [0], inside, [256], [0, 256]).ravel()[::-1].cumsum()
    return 255.0 - int(counts.searchsorted(spare + 1))


def _residues(window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much lighter and how much darker each pixel is than the median of ten by ten."""
    grey = kernels.grey(window)
    surface = cv2.resize(cv2.medianBlur(np.ascontiguousarray(grey[::2, ::2]), 5), grey.shape[::-1])
    return cv2.subtract(grey, surface), cv2.subtract(surface, grey)


def _followed(tile: np.ndarray, thin: _Contrast, traced: Trace, box: Box) -> Trace:
    """A close look sees only parts of a long crack."""
    for _ in range(WIDENINGS):
        if _union(box, _around(traced.box, len(_GAP), tile.shape)) == box:
            break
        box = _union(box, _around(traced.box, 3 * REACH, tile.shape))
        mask = thin._replace(values=_residues(_cut(tile, box))[thin.darker]).mask(traced.within(*box))
        if not mask.any():
            break
        traced = Trace.of(mask, *box[:2])
    return traced


def _broad(window: np.ndarray, inside: np.ndarray) -> _Contrast | None:
    step = max(1, round(math.sqrt(inside.size) / BROAD_SIDE))
    size = [-(-side // step) for side in inside.shape[::-1]]
    small = cv2.blur(cv2.resize(window, size), (5, 5) if step == 1 else (3, 3))
    within = cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST)
    if not 0 < cv2.countNonZero(within) < within.size:
        return None
    around = within ^ 1
    values = reduce(cv2.max, cv2.split(cv2.absdiff(small, cv2.mean(small, around))))
    noise = max(0.5, 1.25 * cv2.mean(values, around)[0])
    if cv2.minMaxLoc(values, within)[1] < STANDS_OUT * noise:
        return None
    values = cv2.resize(values, inside.shape[::-1])
    peak = cv2.minMaxLoc(values, inside)[1]
    return _Contrast(values, peak, min(peak, max(LEVEL * peak, ABOVE_NOISE * noise))) if peak else None


def _joined(one: Trace, other: Trace) -> Trace | None:
    """Both as one, if they share a pixel."""
    box = _union(one.box, other.box)
    first, second = one.within(*box), other.within(*box)
    return Trace(*box[:2], first | second) if (first & second).any() else None


def _union(one: Box, other: Box) -> Box:
    return min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])


def _around(box: Box, reach: int, shape: tuple[int, ...]) -> Box:
    left, top, right, bottom = box
    return (
        max(left - reach, 0),
        max(top - reach, 0),
        min(right + reach, shape[1]),
        min(bottom + reach, shape[0]),
    )


def _cut(tile: np.ndarray, box: Box) -> np.ndarray:
    return tile[box[1] : box[3], box[0] : box[2]]
