"""Stretches of belt that may hold a tile which nobody saw.

A place is the belt's position when a tile's middle is at the photo-eye. So one place suits tiles of any length.
"""

from collections.abc import Iterable
from math import inf


class Doubts:
    """Belt is in doubt until the camera has watched it, and wherever the sensors made no sense."""

    def __init__(self) -> None:
        self._watched_mm = -inf
        self._stretches: list[tuple[float, float]] = []

    def add(self, from_mm: float, to_mm: float) -> None:
        self._stretches.append((from_mm, to_mm))

    def start_over(self, until_mm: float) -> None:
        """All before `until_mm` is in doubt, and nothing that was known of the belt after it counts."""
        self._stretches = [(-inf, until_mm)]

    def watched(self, from_mm: float, to_mm: float) -> None:
        if from_mm > self._watched_mm:
            self.add(self._watched_mm, from_mm)
        self._watched_mm = max(self._watched_mm, to_mm)

    def forget_before(self, place_mm: float) -> None:
        if self._stretches:
            self._stretches = [(start, end) for start, end in self._stretches if end >= place_mm]

    def first_mm(self, from_mm: float) -> float:
        """The first place in doubt at or after this one, whatever tiles are known."""
        start_mm = self._watched_mm
        for start, end in self._stretches:
            if end >= from_mm and start < start_mm:
                start_mm = start
        return max(start_mm, from_mm)

    def hiding_place(
        self, from_mm: float, length_mm: float, known: Iterable[tuple[float, float]]
    ) -> tuple[float, float]:
        """The first stretch from there on that could hold such a tile, beside those of `known` place and length."""
        start_mm, limit_mm = self.first_mm(from_mm), inf
        for middle_mm, known_mm in known:
            apart_mm = (length_mm + known_mm) / 2
            if start_mm <= middle_mm - apart_mm:
                limit_mm = middle_mm - apart_mm
                break
            start_mm = self.first_mm(max(start_mm, middle_mm + apart_mm))
        stretches = [*self._stretches, (self._watched_mm, inf)]
        return start_mm, min(limit_mm, max(end for start, end in stretches if start <= start_mm))
