"""Joins a line-scan camera's strips into one picture of the belt.

A place on the belt is named by the belt's position when that place is under the middle of the strip. Each
row of the picture comes from the strip that saw it nearest to the middle.
"""

import math
from collections import deque

import cv2
import numpy as np

from edge.camera.frame import Frame
from edge.station.optics import Optics
from edge.terms.errors import TilegateError
from edge.vision.located import Located

MARGIN_SHARE = 0.08
"""Belt shown before and after a tile, as a share of the strip's width. A turned tile's corners lie in it."""
MOST_BYTES = 400_000_000

DROPPED = "a strip of the picture was lost"
TOO_FAST = "the belt moved more than a strip's height between two strips"
NOT_SEEN = "the camera did not see all of the tile"


class Stitcher:
    def __init__(self, optics: Optics, keep_mm: float) -> None:
        """It remembers `keep_mm` of belt, and the margins."""
        assert optics.mm_per_px
        self._optics, self._mm_per_px = optics, optics.mm_per_px
        width, self._height = optics.camera.frame_size
        self._margin = round(MARGIN_SHARE * width)
        rows = math.ceil(keep_mm / self._mm_per_px) + 2 * self._margin + 2 * self._height
        shape = (rows, width, 3) if optics.camera.colour else (rows, width)
        if math.prod(shape) > MOST_BYTES:
            raise TilegateError(
                f"{keep_mm:g} mm of belt is too long to stitch. Check the scale and the tile's length."
            )
        self._ring = np.zeros(shape, np.uint8)
        # Rows of the ring run in the order that they arrive. With tiles moving down, that is bottom first.
        self._order = slice(None, None, -1 if optics.camera.travel == "down" else 1)
        self._held: tuple[np.ndarray, float] | None = None
        self._first = self._end = 0
        self._after_gap = False
        self._flaws: deque[tuple[int, int, str]] = deque()

    def add(self, frame: Frame, position_mm: float) -> None:
        """Takes the next strip, with the belt's position at the middle of its exposure."""
        position = position_mm / self._mm_per_px
        self._after_gap |= frame.after_gap
        if self._held is None:
            self._held = frame.pixels, position
            self._first = self._end = round(position) - self._height // 2
        pixels, before = self._held
        if position <= before:
            # The belt stands, or has rolled back. All that is in view has been seen.
            self._after_gap = False
            return
        old, new = round(before), round(position)
        if new == old:
            return
        if self._after_gap or new - old > self._height:
            self._flaws.append((old, new, DROPPED if self._after_gap else TOO_FAST))
        self._held, self._after_gap = (frame.pixels, position), False

        half = self._height // 2
        seam = (old + new + 1) // 2
        start, end = max(self._end, old - half), min(seam, old + half)
        if start < end:
            rows = self._rows(pixels, start - old, end - old)
            # Rounding the two positions apart would skip part of a row, and a hairline in it.
            if (position - new) - (before - old) > 0.25 and end > new - half:
                rows = rows.copy()
                rows[-1:] = cv2.addWeighted(
                    rows[-1:], 0.5, self._rows(frame.pixels, end - 1 - new, end - new), 0.5, 0
                )
            self._store(rows, start)
        self._advance(seam)

    def ready(self, trail_mm: float) -> bool:
        """Whether the belt has been seen far enough past a tile that ends at `trail_mm`."""
        return self._held is not None and self._end >= self._row(trail_mm) + self._margin

    def picture(self, lead_mm: float, trail_mm: float) -> tuple[np.ndarray, str]:
        """That stretch with its margins, the way up that the camera sees it; and what is wrong with it."""
        start, end = self._row(lead_mm) - self._margin, self._row(trail_mm) + self._margin
        problem = next((why for first, last, why in self._flaws if first < end and last > start), "")
        if not (self.ready(trail_mm) and max(self._first, self._end - len(self._ring)) <= start):
            problem = NOT_SEEN
        rows = np.arange(max(start, end - len(self._ring)), end)[self._order]
        return self._ring.take(rows % len(self._ring), axis=0), problem

    def see(self, lead_mm: float, trail_mm: float) -> Located:
        """The tile that the photo-eye saw from `lead_mm` to `trail_mm`."""
        picture, problem = self.picture(lead_mm, trail_mm)
        return Located(picture, problem) if problem else self._optics.see_corrected(picture)

    def _row(self, position_mm: float) -> int:
        return round(position_mm / self._mm_per_px)

    def _store(self, rows: np.ndarray, start: int) -> None:
        at = start % len(self._ring)
        fits = min(len(rows), len(self._ring) - at)
        self._ring[at : at + fits], self._ring[: len(rows) - fits] = rows[:fits], rows[fits:]

    def _advance(self, end: int) -> None:
        self._end = end
        while self._flaws and self._flaws[0][1] < end - len(self._ring):
            self._flaws.popleft()

    def _rows(self, pixels: np.ndarray, start: int, end: int) -> np.ndarray:
        """Corrected rows of a strip, counted from its middle in the order that they arrive."""
        half = self._height // 2
        rows = slice(half - end, half - start) if self._order.step < 0 else slice(half + start, half + end)
        return self._optics.correction.apply(pixels, rows)[self._order]
