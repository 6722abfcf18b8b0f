"""The line's gates together: which takes a tile, by when that must be known, and the sweep."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from edge.line.belt import Belt
from edge.line.gate import Gate
from edge.line.routing import Routing, choose_gate
from edge.line.sweep import Sweep
from edge.line.tile import TrackedTile
from edge.line.tracker import Tracker

if TYPE_CHECKING:
    from edge.config import Config

FAULT_SWEEP_TILES = 2.5
"""After a fault the sweep ends this far behind the photo-eye: people will be reaching onto the belt."""


class Gates:
    def __init__(
        self,
        config: Config,
        belt: Belt,
        tracker: Tracker,
        switch: Callable[[str, bool], None],
        alarm: Callable[[str, str], None],
    ) -> None:
        self._config, self._belt, self._tracker = config, belt, tracker
        tile_mm, routing = config.belt.tile_length_mm, Routing.of(config.gates)
        self.good_lanes = routing.good_lanes
        unseen = choose_gate(routing, None)
        self.by_name = {
            gate.name: Gate(gate, tile_mm, belt, tracker, switch, alarm, sweeps=gate.name == unseen)
            for gate in config.gates
        }
        self._all = list(self.by_name.values())
        # With no such gate, what no gate takes is rejected already.
        self._sweep = Sweep(self.by_name[unseen], tracker) if unseen else None
        self._first_mm = min(gate.from_eye_mm for gate in self._all)
        self._aims_until_mm = inf

    def deadline(self, tile: TrackedTile) -> int:
        """A verdict that comes later does not count."""
        return min([gate.due(tile.middle_mm) for gate in self._all])

    def choice_due(self, tile: TrackedTile) -> int:
        """Before its deadline if nothing more can be learnt of it, and an open gate must know whether to close."""
        due_ns = self.deadline(tile)
        if tile.cause or (tile.measured and tile.judged):
            closing = (gate.closing_due(tile.middle_mm, tile.length_mm) for gate in self._all if gate.is_open)
            return min([due_ns, *closing])
        return due_ns

    def send(self, tile: TrackedTile) -> None:
        tile.gate = self._lane_for(tile)
        if tile.gate and tile.state != "trial":
            self.by_name[tile.gate].take(tile)

    def stand_down(self, now_ns: int) -> list[TrackedTile]:
        """Switches all off, and returns the tiles that will not be fired for."""
        return [tile for gate in self._all for tile in gate.stand_down(now_ns)]

    def start_over(self, now_ns: int) -> None:
        """Sweeps from the place that the gate could still just fire for."""
        for gate in self._all:
            gate.stuck_from_mm = inf
        if self._sweep:
            # One step further, so that the gate does not move before the belt does.
            step_mm = self._config.encoder.mm_per_edge if self._config.encoder else 0.0
            self._sweep.restart(self._sweep.gate.at_gate_mm(now_ns) + step_mm)

    def excuse_lanes(self, position_mm: float) -> None:
        """An earlier run may have left tiles between a gate and its sensor, to move on from this position."""
        for gate in self._all:
            gate.excuse(position_mm - gate.from_eye_mm)

    def end_sweep(self, position_mm: float) -> None:
        if self._sweep:
            self._sweep.last_mm = position_mm + FAULT_SWEEP_TILES * self._tracker.products.most_mm

    def aim_until(self, position_mm: float) -> None:
        """From there on the belt lags by an unknown amount. Once a gate is needed, all the rest is swept."""
        self._aims_until_mm = position_mm

    def strands(self, tile: TrackedTile, position_mm: float) -> bool:
        """Whether the tile may be left past the sweep and short of its own gate, to go on with the good ones."""
        if not (self._sweep and tile.gate and "" in self.good_lanes) or tile.fired or tile.state == "trial":
            return False
        sweep_mm = self._sweep.gate.from_eye_mm
        return self.by_name[tile.gate].from_eye_mm > sweep_mm and position_mm - tile.middle_mm > sweep_mm

    def could_escape(self, position_mm: float, coasting_mm: float) -> bool:
        """Whether a tile could end in the wrong good lane, if the belt went this much further with no controller."""
        reach_mm = self._first_mm - coasting_mm
        return reach_mm <= -self._tracker.products.least_mm / 2 or any(
            position_mm - tile.middle_mm >= reach_mm and not tile.fired and self._needs_a_gate(tile)
            for tile in self._tracker.tiles
        )

    def _needs_a_gate(self, tile: TrackedTile) -> bool:
        lane = self._lane_for(tile)
        return bool(lane) if "" in self.good_lanes else lane not in self.good_lanes

    def _lane_for(self, tile: TrackedTile) -> str:
        return choose_gate(tile.product.routing, None if tile.cause else tile.verdict)

    def advance(self, now_ns: int, trial: bool) -> int:
        """Returns the time at which a gate next has something to do."""
        if self._aims_until_mm < inf:
            self._abandon_lagging(now_ns)
        due_ns = min([gate.advance(now_ns) for gate in self._all])
        if sweep := self._sweep:
            was_open = sweep.gate.is_open
            due_ns = min(due_ns, sweep.advance(now_ns, firing=not trial))
            if sweep.gate.is_open and not was_open:
                due_ns = min(due_ns, sweep.gate.advance(now_ns))
        return due_ns

    def _abandon_lagging(self, now_ns: int) -> None:
        aims = [(gate, gate.next_mm) for gate in self._all]
        if self._sweep:
            aims.append((self._sweep.gate, self._sweep.due_mm(now_ns)))
        for gate, place_mm in aims:
            lags = place_mm + gate.from_eye_mm > self._aims_until_mm and gate.due(place_mm) <= now_ns
            if lags and self._tracker.abandon(place_mm) and self._sweep:
                self._sweep.go_back_to(place_mm)
        for gate in self._all:
            gate.drop_adrift()
