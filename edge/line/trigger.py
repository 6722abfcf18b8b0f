"""Triggers the camera for each tile, and between tiles so that it can check the photo-eye."""

from collections import deque
from collections.abc import Callable

from edge.line.belt import Belt
from edge.line.products import Products
from edge.terms.units import MS

STEP_TILES = 1 / 3
PULSE_NS = MS
"""Only starts a one-shot, which sets the exposure."""
IDLE_NS = 250 * MS
"""A stopped belt is photographed too, so that silence from the camera always means a stall."""


class Trigger:
    def __init__(
        self, belt: Belt, products: Products, period_ns: int, switch: Callable[[str, bool], None]
    ) -> None:
        self._belt, self._products, self._period_ns, self._switch = belt, products, period_ns, switch
        self._wanted_mm: deque[float] = deque()
        self._on = False
        self._fired_ns = -IDLE_NS
        self._fired_mm = 0.0

    def want(self, position_mm: float) -> None:
        self._wanted_mm.append(position_mm)

    def advance(self, now_ns: int) -> int:
        """Returns the time at which it next has something to do."""
        if self._on:
            if now_ns < self._fired_ns + PULSE_NS:
                return self._fired_ns + PULSE_NS
            self._on = False
            self._switch("trigger", False)
        step_mm = STEP_TILES * self._products.least_mm
        due_ns = min(self._belt.reaches(self._fired_mm + step_mm), self._fired_ns + IDLE_NS)
        for_tile = False
        if self._wanted_mm:
            tile_ns = self._belt.reaches(self._wanted_mm[0])
            # The sensor is deaf while it reads out, so a check gives way to a tile that is nearly due.
            for_tile = self._belt.reaches(self._wanted_mm[0], self._period_ns) <= due_ns
            due_ns = min(tile_ns, self._fired_ns + 2 * IDLE_NS) if for_tile else due_ns
            for_tile = for_tile and tile_ns <= now_ns
        due_ns = max(due_ns, self._fired_ns + self._period_ns)
        if due_ns > now_ns:
            return due_ns
        if for_tile:
            self._wanted_mm.popleft()
        self._on, self._fired_ns, self._fired_mm = True, now_ns, self._belt.position(now_ns)
        self._switch("trigger", True)
        return now_ns + PULSE_NS
