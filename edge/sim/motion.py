"""A belt's motion on any clock, with things to do at given times and at given positions."""

import heapq
from collections.abc import Callable
from itertools import count
from math import ceil
from typing import Any

from edge.terms.units import MS, NEVER, S

RAMP_STEP_NS = 10 * MS


class Motion:
    def __init__(self, now_ns: int, acceleration_mm_s2: float) -> None:
        self.now_ns = now_ns
        self.speed_mm_s = 0.0
        self.due_ns = NEVER
        self._wanted_mm_s = 0.0
        self._ramping = False
        self._ramp_step_mm_s = acceleration_mm_s2 * RAMP_STEP_NS / S
        self._since_ns, self._since_mm = now_ns, 0.0
        self._order = count()
        self._times: list[tuple[int, int, Callable[..., None], tuple[Any, ...]]] = []
        self._places: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []

    @property
    def position_mm(self) -> float:
        return self._since_mm + (self.now_ns - self._since_ns) * self.speed_mm_s / S

    def after(self, delay_ns: float, action: Callable[..., None], *arguments: Any) -> None:
        at_ns = self.now_ns + int(delay_ns)
        heapq.heappush(self._times, (at_ns, next(self._order), action, arguments))
        self.due_ns = min(self.due_ns, at_ns)

    def at(self, position_mm: float, action: Callable[..., None], *arguments: Any) -> None:
        heapq.heappush(self._places, (position_mm, next(self._order), action, arguments))
        self.due_ns = min(self.due_ns, self._next_place_ns())

    def aim_for(self, speed_mm_s: float) -> None:
        self._wanted_mm_s = speed_mm_s
        if not self._ramping:
            self._ramping = True
            self.after(0, self._ramp)

    def advance(self, now_ns: int) -> None:
        """Does all that is due, each at its own time."""
        while self.due_ns <= now_ns:
            self.now_ns = self.due_ns
            timed = self._times and self._times[0][0] <= self.now_ns
            _, _, action, arguments = heapq.heappop(self._times) if timed else heapq.heappop(self._places)
            action(*arguments)
            self.due_ns = min(self._times[0][0] if self._times else NEVER, self._next_place_ns())
        self.now_ns = now_ns

    def _next_place_ns(self) -> int:
        if not (self._places and self.speed_mm_s):
            return NEVER
        return max(
            self.now_ns, self._since_ns + ceil((self._places[0][0] - self._since_mm) / self.speed_mm_s * S)
        )

    def _ramp(self) -> None:
        self._since_mm, self._since_ns = self.position_mm, self.now_ns
        change = self._wanted_mm_s - self.speed_mm_s
        self._ramping = abs(change) > self._ramp_step_mm_s
        if self._ramping:
            self.speed_mm_s += self._ramp_step_mm_s if change > 0 else -self._ramp_step_mm_s
            self.after(RAMP_STEP_NS, self._ramp)
        else:
            self.speed_mm_s = self._wanted_mm_s
