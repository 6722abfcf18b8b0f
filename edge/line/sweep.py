"""Fires the reject gate along every stretch of belt that may hold a tile which nobody saw."""

from math import inf, nextafter

from edge.line.gate import Gate
from edge.line.tracker import Tracker
from edge.terms.units import NEVER

GAP_TILES = 1 / 3
"""Between two pulses. Less than twice a gate's reach, so that no tile slips through."""


class Sweep:
    def __init__(self, gate: Gate, tracker: Tracker) -> None:
        self.gate = gate
        self.last_mm = inf
        """It goes no further."""
        self._tracker = tracker
        self._cursor_mm = -inf

    @property
    def _gap_mm(self) -> float:
        return GAP_TILES * self._tracker.products.least_mm

    def restart(self, from_mm: float) -> None:
        self._cursor_mm, self.last_mm = from_mm, inf

    def go_back_to(self, place_mm: float) -> None:
        self._cursor_mm = min(self._cursor_mm, place_mm)

    def due_mm(self, now_ns: int) -> float:
        """The next place where a tile could hide. Until that is due, it may be one where none can."""
        place_mm = self._tracker.doubts.first_mm(self._cursor_mm)
        while place_mm <= self.last_mm and self.gate.due(place_mm) <= now_ns:
            hiding_mm = self._tracker.hiding_place(place_mm)[0]
            if hiding_mm == place_mm:
                break
            # Only as far as the known tiles reach: doubt about the belt after them may yet come.
            self._cursor_mm = min(hiding_mm, place_mm + self._gap_mm)
            place_mm = self._tracker.doubts.first_mm(self._cursor_mm)
        return place_mm if place_mm <= self.last_mm else inf

    def advance(self, now_ns: int, firing: bool) -> int:
        """Both ends of each stretch are fired at. Returns the time at which it next has something to do."""
        gate = self.gate
        while (due_ns := gate.due(place_mm := self.due_mm(now_ns))) <= now_ns:
            if gate.is_open:
                # How much belt a pulse covers is known only once it has ended, since the speed may change.
                return NEVER
            opened_mm, closed_mm = gate.last_open_mm
            if not opened_mm <= place_mm <= closed_mm:
                if firing and gate.sweep(place_mm, now_ns):
                    return NEVER
                closed_mm = place_mm
            end_mm = self._tracker.hiding_place(place_mm)[1]
            self._cursor_mm = (
                min(closed_mm + self._gap_mm, end_mm) if place_mm < end_mm else nextafter(place_mm, inf)
            )
        return due_ns
