"""One gate: its pulses, its limit, and the sensor that confirms what it took."""

from bisect import insort
from collections import deque
from collections.abc import Callable
from math import inf

from edge.config.line import GateSettings
from edge.line.belt import Belt
from edge.line.tile import TrackedTile
from edge.terms.units import MS, NEVER

REACH_TILES = 0.25
"""A gate is taken to catch a tile whose middle is within this share of its length."""
SWEEP_GAP_TILES = 1 / 3
"""Less than twice the reach, so that no tile slips between two pulses."""


class Gate:
    def __init__(
        self,
        settings: GateSettings,
        tile_mm: float,
        belt: Belt,
        switch: Callable[[str, bool], None],
        fault: Callable[[str, str], None],
    ) -> None:
        self.settings = settings
        self.output = f"gate:{settings.name}"
        self._tile_mm, self._belt, self._switch = tile_mm, belt, switch
        self._fault = lambda code: fault(code, f"The gate is `{settings.name}`.")
        self._lead_ns = round(settings.lead_ms * MS)
        self._pulse_ns = round(settings.pulse_ms * MS)
        self._queue: list[tuple[TrackedTile, str]] = []
        self._on = False
        self._tile: TrackedTile | None = None
        """The last one that the present pulse is for."""
        self._off_ns = self._limit_ns = self._rested_ns = 0
        self._hold_mm = -inf
        self._awaited: deque[TrackedTile] = deque()
        self._swept_mm = self._arrival_mm = -inf

    def due(self, lead_mm: float) -> int:
        """When to switch on for the tile at `lead_mm`."""
        return self._belt.reaches(lead_mm + self.settings.distance_mm, self._lead_ns)

    @property
    def sweep_pitch_mm(self) -> float:
        open_mm = max(self._belt.speed_mm_s * self.settings.pulse_ms / 1000, self.settings.hold_mm)
        return open_mm + SWEEP_GAP_TILES * self._tile_mm

    def take(self, tile: TrackedTile, fate: str) -> None:
        """Fires when the tile arrives, which gives it that fate."""
        insort(self._queue, (tile, fate), key=lambda entry: entry[0].lead_mm)

    def sweep(self, lead_mm: float, now_ns: int) -> None:
        """Fires now, for a tile that may or may not be there."""
        self._fire(lead_mm, None, now_ns)
        self._swept_mm = lead_mm + self.sweep_pitch_mm

    def stand_down(self) -> list[TrackedTile]:
        """Switches off, and returns the tiles that it will no longer fire for."""
        tiles = [tile for tile, _ in self._queue]
        self._queue.clear()
        if self._awaited:
            self._swept_mm = max(self._swept_mm, self._awaited[-1].lead_mm)
            self._awaited.clear()
        self._turn_off()
        return tiles

    def arrived(self, at_ns: int) -> None:
        """The lane's sensor has seen something."""
        lead_mm = self._belt.position(at_ns) - self.settings.distance_mm
        if lead_mm < self._arrival_mm + self._tile_mm / 2:
            return  # The same tile again.
        self._arrival_mm = lead_mm
        if self._awaited:
            self._awaited.popleft()
        elif lead_mm > self._swept_mm + self.settings.confirm_mm:
            self._fault("gate-stuck")

    def advance(self, now_ns: int) -> int:
        """Returns the time at which it next has something to do."""
        due_ns = NEVER
        while self._queue and (due_ns := self.due(self._queue[0][0].lead_mm)) <= now_ns:
            tile, fate = self._queue.pop(0)
            tile.fate = fate
            self._fire(tile.lead_mm, tile, now_ns)
            due_ns = NEVER
        if self._on:
            due_ns = min(due_ns, self._end_pulse(now_ns))
        while self._awaited:
            last_mm = self._awaited[0].lead_mm + self.settings.distance_mm + self.settings.confirm_mm
            if (overdue_ns := self._belt.reaches(last_mm)) > now_ns:
                return min(due_ns, overdue_ns)
            self._awaited.popleft().fate = "unconfirmed"
            self._fault("unconfirmed")
        return due_ns

    def _fire(self, lead_mm: float, tile: TrackedTile | None, now_ns: int) -> None:
        at_gate_mm = lead_mm + self.settings.distance_mm
        if self._belt.position(now_ns + self._lead_ns) > at_gate_mm + REACH_TILES * self._tile_mm:
            return self._miss(tile, "gate-late")  # A pulse now would only hit the next tile.
        if now_ns < self._rested_ns:
            return self._miss(tile, "gate-overrun")
        if not self._on:
            self._on = True
            self._limit_ns = now_ns + round(self.settings.max_on_ms * MS)
            self._switch(self.output, True)
        self._tile = tile
        self._off_ns = now_ns + self._pulse_ns
        if self.settings.hold_mm:
            self._hold_mm = max(self._hold_mm, at_gate_mm + self.settings.hold_mm)
        if self._off_ns > self._limit_ns:
            self._miss(tile, "gate-overrun")
        if tile and self.settings.confirm_pin is not None:
            self._awaited.append(tile)
        return None

    def _end_pulse(self, now_ns: int) -> int:
        off_ns = self._off_ns
        if self.settings.hold_mm:
            off_ns = max(off_ns, self._belt.reaches(self._hold_mm))
        if now_ns < min(off_ns, self._limit_ns):
            return min(off_ns, self._limit_ns)
        if off_ns > self._limit_ns:
            self._miss(self._tile, "gate-overrun")
            self._rested_ns = now_ns + self._pulse_ns
        self._turn_off()
        return NEVER

    def _turn_off(self) -> None:
        if self._on:
            self._on = False
            self._switch(self.output, False)

    def _miss(self, tile: TrackedTile | None, code: str) -> None:
        if tile:
            tile.fate = "missed"
        self._fault(code)
