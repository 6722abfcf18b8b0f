"""One gate: its pulses, its limit, and the sensor that confirms what it took."""

from bisect import insort
from collections import deque
from collections.abc import Callable
from math import inf

from edge.config.line import GateSettings
from edge.line.belt import Belt
from edge.line.tile import TrackedTile
from edge.line.tracker import Tracker
from edge.terms.units import MS, NEVER

# A gate is taken to catch any tile whose middle is within a quarter of its length. These are in tiles too.
LATEST_OPENING = 0.2
"""Past the middle of its own tile."""
CLOSING = 0.4
"""Before the middle of a tile that is not for it."""
LATEST_CLOSING = 0.28


class Gate:
    """Places are those of tiles: see `doubts`."""

    def __init__(
        self,
        settings: GateSettings,
        line_tile_mm: float,
        belt: Belt,
        tracker: Tracker,
        switch: Callable[[str, bool], None],
        alarm: Callable[[str, str], None],
        sweeps: bool,
    ) -> None:
        """The gate that `sweeps` is the right one for whatever nobody saw."""
        self.settings, self.sweeps = settings, sweeps
        self.from_eye_mm = settings.distance_mm - line_tile_mm / 2
        self.is_open = False
        self.last_open_mm = (inf, -inf)
        """The places that were at the gate when the last pulse began and ended."""
        self.stuck_from_mm = inf
        """It may have taken any tile from this place on."""
        self._output = f"gate:{settings.name}"
        self._products, self._belt, self._tracker, self._switch = tracker.products, belt, tracker, switch
        self._alarm = lambda code: alarm(code, f"The gate is `{settings.name}`.")
        self._lead_ns = round(settings.lead_ms * MS)
        self._pulse_ns = round(settings.pulse_ms * MS)
        self._queue: list[TrackedTile] = []
        self._tile: TrackedTile | None = None
        """The last one that the present pulse is for."""
        self._opened_mm = self._aimed_mm = -inf
        self._off_ns = self._limit_ns = self._rested_ns = 0
        self._awaited: deque[TrackedTile] = deque()
        self._excused_mm = self._arrival_mm = -inf
        self._lag_mm = 0.0
        """The longest that a tile has taken from the gate to the sensor."""

    def due(self, place_mm: float) -> int:
        """When to switch, for the gate to move as the tile at that place is at it."""
        return self._belt.reaches(place_mm + self.from_eye_mm, self._lead_ns)

    def closing_due(self, place_mm: float, length_mm: float) -> int:
        """When to switch off, for such a tile to go by."""
        return self.due(place_mm - CLOSING * length_mm)

    @property
    def next_mm(self) -> float:
        return self._queue[0].middle_mm if self._queue else inf

    def take(self, tile: TrackedTile) -> None:
        if not tile.adrift:
            insort(self._queue, tile, key=lambda tile: tile.middle_mm)

    def drop_adrift(self) -> None:
        self._queue = [tile for tile in self._queue if not tile.adrift]

    def sweep(self, place_mm: float, now_ns: int) -> bool:
        """Fires now, if it can, for a tile that may or may not be there."""
        self._fire(place_mm, None, now_ns)
        return self.is_open

    def excuse(self, until_mm: float) -> None:
        """Tiles up to this place may arrive in the lane unannounced."""
        self._excused_mm = max(self._excused_mm, until_mm)

    def stand_down(self, now_ns: int) -> list[TrackedTile]:
        """Switches off, and returns the tiles that it will no longer fire for."""
        tiles, self._queue = self._queue, []
        if self._awaited:
            self.excuse(self._awaited[-1].middle_mm)
            self._awaited.clear()
        if self.is_open:
            self._turn_off(now_ns)
        return tiles

    def arrived(self, at_ns: int) -> None:
        """The lane's sensor has seen something."""
        place_mm, least_mm = self._belt.position(at_ns) - self.from_eye_mm, self._products.least_mm
        if place_mm < self._arrival_mm + least_mm / 2:
            return  # The same tile again.
        self._arrival_mm = place_mm
        # A pulse begins early by the valve's delay, and its tile cannot arrive before it is at the gate.
        if (
            self._awaited
            and place_mm > (tile := self._awaited[0]).middle_mm - LATEST_CLOSING * tile.length_mm
        ):
            self._awaited.popleft()
            tile.confirmed, self._lag_mm = True, max(self._lag_mm, place_mm - tile.middle_mm)
            return
        confirm_mm = self._confirm_mm(least_mm)
        excused = place_mm <= self._excused_mm + confirm_mm or self._sweeping(place_mm)
        # What was swept excuses an arrival, unless the sensor is known to be so near that it must be one of these.
        apart_mm = {tile: (tile.length_mm + least_mm) / 2 for tile in self._others(-inf, place_mm)}
        just_gone_by = [tile for tile in apart_mm if tile.middle_mm > place_mm - apart_mm[tile]]
        if not excused or any(0 < self._lag_mm < apart_mm[tile] for tile in just_gone_by):
            self.stuck_from_mm = min(self.stuck_from_mm, place_mm - confirm_mm)
            self._alarm("gate-stuck")
        elif self._lag_mm == 0:
            for tile in just_gone_by:
                tile.mishap = tile.mishap or "unconfirmed"

    def advance(self, now_ns: int) -> int:
        """Returns the time at which it next has something to do."""
        if self.is_open:
            self._make_way(now_ns)
        due_ns = NEVER
        while self._queue and (due_ns := self.due(self._queue[0].middle_mm)) <= now_ns:
            tile = self._queue.pop(0)
            self._fire(tile.middle_mm, tile, now_ns)
            due_ns = NEVER
        if self.is_open:
            due_ns = min(due_ns, self._end_pulse(now_ns))
        while self._awaited:
            tile = self._awaited[0]
            last_mm = tile.middle_mm + self.from_eye_mm + self._confirm_mm(tile.length_mm)
            if (overdue_ns := self._belt.reaches(last_mm)) > now_ns:
                return min(due_ns, overdue_ns)
            self._awaited.popleft().mishap = "unconfirmed"
            self._alarm("unconfirmed")
        return due_ns

    def _confirm_mm(self, length_mm: float) -> float:
        return self.settings.confirm_for(self._products.longer_mm(length_mm))

    @property
    def _held_mm(self) -> float:
        """The place that is at the gate when a flap may close."""
        length_mm = self._tile.length_mm if self._tile else self._products.most_mm
        return self._aimed_mm + self.settings.hold_for(self._products.longer_mm(length_mm))

    def _others(self, after_mm: float, until_mm: float) -> list[TrackedTile]:
        """Known tiles between two places that are not for this gate, or not yet."""
        return [
            tile
            for tile in self._tracker.tiles
            if after_mm < tile.middle_mm <= until_mm
            and tile.gate != self.settings.name
            and (tile.placed or not self.sweeps)
        ]

    def _sweeping(self, until_mm: float) -> bool:
        """Whether the present pulse has been over a place where a tile could hide."""
        return self.is_open and self.sweeps and self._tracker.hiding_place(self._opened_mm)[0] <= until_mm

    def _next_other(self) -> tuple[float, float]:
        """The place and length of the first tile, seen or not, that the gate must close for."""
        others = [(tile.middle_mm, tile.length_mm) for tile in self._others(self._aimed_mm, inf)[:1]]
        for length_mm in () if self.sweeps else self._products.lengths_mm:
            others.append((self._tracker.hiding_place(self._aimed_mm, length_mm)[0], length_mm))
        return min(others, key=lambda other: other[0] - CLOSING * other[1], default=(inf, 0.0))

    def _make_way(self, now_ns: int) -> None:
        """Closes for the next tile, whatever is left of the pulse: the gate's own is past it by then."""
        other_mm, length_mm = self._next_other()
        if now_ns < self.closing_due(other_mm, length_mm):
            return
        late_mm = LATEST_CLOSING * length_mm
        if now_ns > self.due(other_mm - late_mm):
            for tile in self._others(self._aimed_mm, self.at_gate_mm(now_ns) + late_mm):
                tile.mishap = "missed"
            self._alarm("gate-late")
        elif self._tile and now_ns < self.due(self._held_mm):
            self._alarm("gate-crowded")
        self._turn_off(now_ns)

    def _fire(self, place_mm: float, tile: TrackedTile | None, now_ns: int) -> None:
        length_mm = tile.length_mm if tile else self._products.least_mm
        if now_ns > self.due(place_mm + LATEST_OPENING * length_mm):
            return self._miss(tile, "gate-late")  # A pulse now would only hit the next tile.
        if now_ns < self._rested_ns:
            return self._miss(tile, "gate-overrun")
        if not self.is_open:
            self.is_open, self._opened_mm = True, place_mm
            self._limit_ns = now_ns + round(self.settings.max_on_ms * MS)
            self._switch(self._output, True)
        self._tile, self._aimed_mm = tile, place_mm
        self._off_ns = now_ns + self._pulse_ns
        if self._off_ns > self._limit_ns:
            self._miss(tile, "gate-overrun")
        if tile:
            tile.fired = True
            if self.settings.confirm_pin is not None:
                self._awaited.append(tile)
        return None

    def _end_pulse(self, now_ns: int) -> int:
        off_ns = self._off_ns
        if self.settings.hold_mm:
            off_ns = max(off_ns, self._belt.reaches(self._held_mm + self.from_eye_mm))
        if now_ns < min(off_ns, self._limit_ns):
            return min(off_ns, self._limit_ns, max(now_ns, self.closing_due(*self._next_other())))
        if off_ns > self._limit_ns:
            self._miss(self._tile, "gate-overrun")
            self._rested_ns = now_ns + self._pulse_ns
        self._turn_off(now_ns)
        return NEVER

    def at_gate_mm(self, now_ns: int) -> float:
        """The place that will be at the gate when it has moved, if it is switched now."""
        ahead_mm = self._belt.speed_mm_s * self.settings.lead_ms / 1000
        return self._belt.position(now_ns) + ahead_mm - self.from_eye_mm

    def _turn_off(self, now_ns: int) -> None:
        closed_mm = max(self._aimed_mm, self.at_gate_mm(now_ns))
        if self._sweeping(closed_mm):
            self.excuse(closed_mm + CLOSING * self._products.most_mm)
        self.is_open = False
        self._switch(self._output, False)
        self.last_open_mm = self._opened_mm, closed_mm

    def _miss(self, tile: TrackedTile | None, code: str) -> None:
        if tile:
            tile.mishap = "missed"
        self._alarm(code)
