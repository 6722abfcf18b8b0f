"""Turns a photo-eye's bouncing level into clean edges."""

from math import inf
from typing import NamedTuple

from edge.terms.units import S


class CleanEdge(NamedTuple):
    blocked: bool
    position_mm: float
    at_ns: int


class Eye:
    """Debounces by travel, not by time, so that it also holds for a belt that stops on a tile's edge."""

    def __init__(self, debounce_mm: float, top_speed_mm_s: float, blocked: bool) -> None:
        self.blocked = self.level = blocked
        self.settles_mm = inf
        """Call `settle` once the belt is here."""
        self.settles_ns = 0
        """And no earlier, since a coarse encoder's position jumps when the belt speeds up."""
        self.top_speed_mm_s = top_speed_mm_s
        self._debounce_mm = debounce_mm
        self._first = (0.0, 0)

    def change(self, level: bool, position_mm: float, at_ns: int) -> None:
        if self.settles_mm == inf:
            self._first = position_mm, at_ns
        self.level = level
        self.settles_mm = position_mm + self._debounce_mm
        self.settles_ns = at_ns + round(self._debounce_mm / self.top_speed_mm_s * S)

    def settle(self) -> CleanEdge | None:
        """The edge, placed at the first bounce. None if the level came back."""
        self.settles_mm = inf
        if self.level == self.blocked:
            return None
        self.blocked = self.level
        return CleanEdge(self.blocked, *self._first)
