"""Stretches of belt that may hold a tile which nobody saw, and where to fire to clear them.

A place is the belt's position when a tile's leading edge would have tripped the photo-eye.
"""

from collections.abc import Iterable
from math import inf, nextafter


class Sweep:
    """Belt is in doubt until the camera has watched it, and wherever the sensors made no sense."""

    def __init__(self, tile_mm: float, from_mm: float) -> None:
        self._tile_mm = tile_mm
        self._watched_mm = from_mm
        self.restart(from_mm)

    def restart(self, from_mm: float) -> None:
        self._cursor_mm = from_mm
        self._last_mm = inf
        self._doubts: list[tuple[float, float]] = []
        self._update()

    def stop_at(self, place_mm: float) -> None:
        self._last_mm = place_mm
        self._update()

    def doubt(self, from_mm: float, to_mm: float) -> None:
        self._doubts.append((from_mm, to_mm))
        self._update()

    def watched(self, from_mm: float, to_mm: float) -> None:
        if from_mm > self._watched_mm:
            self._doubts.append((self._watched_mm, from_mm))
        self._watched_mm = max(self._watched_mm, to_mm)
        self._update()

    def step(self, pitch_mm: float, known_mm: Iterable[float]) -> bool:
        """Moves on from `next_mm`, and says whether to fire there.

        No tile can hide within a length of a known one, so a known tile is never hit. Both ends of
        each stretch are fired at, and places in between no more than `pitch_mm` apart.
        """
        place = self.next_mm
        ends = [end for start, end in self._doubts if start <= place]
        end = inf if place >= self._watched_mm else max(ends)
        fire = True
        for lead in known_mm:
            if lead - self._tile_mm < place < lead + self._tile_mm:
                self._cursor_mm, fire = lead + self._tile_mm, False
                break
            if lead > place:
                end = min(end, lead - self._tile_mm)
        else:
            self._cursor_mm = min(place + pitch_mm, end) if place < end else nextafter(place, inf)
        self._update()
        return fire

    def _update(self) -> None:
        start_mm = self._watched_mm
        if self._doubts:
            self._doubts = [(start, end) for start, end in self._doubts if end >= self._cursor_mm]
            self._doubts = [(start, end) for start, end in self._doubts if start <= self._last_mm]
            start_mm = min([start_mm, *(start for start, _ in self._doubts)])
        place = max(start_mm, self._cursor_mm)
        self.next_mm = place if place <= self._last_mm else inf
        """The next place in doubt."""
