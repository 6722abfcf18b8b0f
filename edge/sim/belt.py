"""A virtual belt. It knows the controller only through the pins, and works out each tile's fate from them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from edge.config import Config
from edge.config.line import GateSettings
from edge.config.recipe import ProductSettings, product_of
from edge.sim.mock_pins import MockPins, Wire
from edge.sim.motion import Motion
from edge.terms.units import MS
from edge.terms.verdict import Verdict

ACCELERATION_MM_S2 = 2000
LONGEST_RAMP_S = 0.5
RELAY_TOGGLES = 2.5
"""The watchdog relay lets go after this many of line-OK's intervals without a change."""
CATCH_TILES = 0.25
"""An open gate takes a tile whose middle is within this share of its length."""
LONGEST_GAP_TILES = 3
LEAST_RUN_OUT_TILES = 8
BOUNCES_NS = (200_000, 500_000, 900_000, 1_200_000)


class Batch(NamedTuple):
    """Tiles of one product."""

    recipe: str
    product: ProductSettings
    length_mm: float
    speed_mm_s: float

    @classmethod
    def of(cls, line: Config, recipe: str, product: str) -> "Batch":
        settings = product_of(product)
        length_mm, speed_mm_s = (
            getattr(settings.belt, name, None) or getattr(line.belt, name)
            for name in ("tile_length_mm", "speed_mm_s")
        )
        return cls(recipe, settings, length_mm, speed_mm_s)


@dataclass(slots=True)
class BeltTile:
    number: int
    batch: Batch
    lead_mm: float
    """The belt's position when it trips the photo-eye."""
    tripped_ns: int = 0
    lane: str = ""
    """The gate that took it."""
    lifted: bool = False
    disturbed: bool = False
    """The photo-eye failed over it, it follows a stray, or the controller was away while it was on the belt."""
    verdict: Verdict | None = None
    """Given to a picture of this very tile. The simulation fills it in, and the belt never reads it."""
    judged_mm: float = 0.0
    """How far its middle was past the photo-eye by then."""
    judged_as: str = ""
    """The recipe that gave the verdict."""
    stray: bool = False
    """It came while the line was set for a product of another length."""
    passing_class: bool = False
    """The verdict's label is one that its model passes."""

    @property
    def middle_mm(self) -> float:
        return self.lead_mm + self.batch.length_mm / 2

    @property
    def trail_mm(self) -> float:
        return self.lead_mm + self.batch.length_mm


def first_gap_mm(config: Config, batch: Batch) -> float:
    """Puts the first tile at the photo-eye when the belt is up to speed."""
    run_up_s = max(LONGEST_RAMP_S / 2, 0 if config.encoder else config.belt.run_up_s)
    return batch.length_mm + batch.speed_mm_s * run_up_s


def run_out_mm(config: Config, batch: Batch) -> float:
    """From the last gate to the end of the line, in every lane: what the manual asks the plant to provide."""
    stopping_s = 2 * RELAY_TOGGLES * config.signals.line_ok_ms / 1000 + LONGEST_RAMP_S / 2
    confirm_mm = max(0 if gate.confirm_pin is None else gate.confirm_mm for gate in config.gates)
    needed_mm = batch.speed_mm_s * stopping_s + confirm_mm + (1 + LONGEST_GAP_TILES) * batch.length_mm
    return max(LEAST_RUN_OUT_TILES * batch.length_mm, needed_mm)


class VirtualBelt:
    def __init__(
        self,
        config: Config,
        batches: Sequence[Batch],
        pins: MockPins,
        now_ns: int,
        gaps_mm: Iterator[float],
        on_exit: Callable[[BeltTile], None],
        on_pin: Callable[[str, bool], None] | None = None,
    ) -> None:
        """There is a tile after each of `gaps_mm`. `on_exit` gets it at the end of the line.

        The line is built for all of `batches`, and the first of them comes first.
        """
        self.batch = batches[0]
        """Of the tiles that have yet to trip the photo-eye."""
        self.stray: Batch | None = None
        """The next tile is of this batch instead."""
        top_mm_s = max(batch.speed_mm_s for batch in batches)
        self.motion = Motion(now_ns, max(ACCELERATION_MM_S2, top_mm_s / LONGEST_RAMP_S))
        self.tiles: deque[BeltTile] = deque()
        """Between the photo-eye and the end of the line."""
        self.relay_closed = "line_ok" not in config.outputs
        self.eye_bounces = self.encoder_dead = False
        self.eye_stuck_at: bool | None = None
        self.gates_stuck_at: dict[str, bool] = {}

        self._config, self._gaps_mm, self._on_exit, self._on_pin = config, gaps_mm, on_exit, on_pin
        self._from_eye_mm = {
            gate.name: gate.distance_mm - config.belt.tile_length_mm / 2 for gate in config.gates
        }
        self._length_mm = max(map(self._length_for, batches))
        self._drive_mm_s = 0.0
        self._relay_ns = RELAY_TOGGLES * config.signals.line_ok_ms * MS
        self._toggles = self._count = 0
        self._eye_blocked = False
        self._coming: list[BeltTile] = []
        self._gates = {gate.name: gate for gate in config.gates}
        self._valves = dict.fromkeys(self._gates, False)
        self._sensors: dict[str, tuple[Wire, bool]] = {}
        for name, (number, high) in config.inputs.items():
            self._sensors[name] = pins.pin(number), high
            self._sensors[name][0].drive(not high, now_ns)
        self._levels = dict.fromkeys(config.outputs, False)
        for name, (number, high) in config.outputs.items():
            pins.pin(number).on_output = partial(self._output_changed, name, high)
        if config.encoder:
            self.motion.at(config.encoder.mm_per_edge, self._encoder_edge, 1, config.encoder.mm_per_edge)
        self._lay_next(0.0)

    def drive_at(self, speed_mm_s: float) -> None:
        """The plant's own wish. The belt follows it while the relay is closed."""
        self._drive_mm_s = speed_mm_s
        self.motion.aim_for(speed_mm_s if self.relay_closed else 0.0)

    def feed(self, batch: Batch) -> None:
        """The plant goes over to another product, and to its speed."""
        if batch.speed_mm_s != self.batch.speed_mm_s:
            self.drive_at(self._drive_mm_s * batch.speed_mm_s / self.batch.speed_mm_s)
        self.batch, self._length_mm = batch, max(self._length_mm, self._length_for(batch))
        if self._eye_blocked and self.tiles:
            self.tiles[-1].stray = True
        for tile in self._coming:
            tile.batch = batch

    def tile_at(self, travel_mm: float) -> BeltTile | None:
        """The tile that covers the point this far past the photo-eye."""
        point_mm = self.motion.position_mm - travel_mm
        for tile in chain(self._coming, reversed(self.tiles)):
            if tile.lead_mm <= point_mm:
                return tile if point_mm <= tile.trail_mm and not tile.lane else None
        return None

    def lift_off(self, beyond_mm: float = 0.0) -> None:
        """A person takes every tile that has travelled at least this far."""
        while self.tiles and self.motion.position_mm - self.tiles[0].lead_mm >= beyond_mm:
            self.tiles[0].lifted = True
            self._on_exit(self.tiles.popleft())
        if not self.tiles:
            self._shade_eye(False)

    def stick_eye(self, level: bool | None) -> None:
        self.eye_stuck_at = level
        self._show_eye(flipped=False)

    def stick_gate(self, name: str, level: bool) -> None:
        self.gates_stuck_at[name] = level
        self._catch(self._gates[name])

    def repair(self) -> None:
        self.encoder_dead = False
        self.gates_stuck_at.clear()
        self.stick_eye(None)

    def _length_for(self, batch: Batch) -> float:
        return max(self._from_eye_mm.values()) + batch.length_mm / 2 + run_out_mm(self._config, batch)

    def _lay_next(self, trail_mm: float) -> None:
        self._coming = []
        if (gap_mm := next(self._gaps_mm, None)) is not None:
            self._coming = [BeltTile(self._count, self.batch, trail_mm + gap_mm)]
            self.motion.at(trail_mm + gap_mm, self._arrive, self._coming[0])
            self._count += 1

    def _arrive(self, tile: BeltTile) -> None:
        tile.tripped_ns = self.motion.now_ns
        if self.stray:
            tile.batch, tile.stray, self.stray = self.stray, self.stray.recipe != self.batch.recipe, None
        tile.disturbed = bool(self.tiles) and self.tiles[-1].stray
        self.tiles.append(tile)
        self._shade_eye(True)
        at = self.motion.at
        at(tile.trail_mm, self._leave_eye, tile)
        for gate in self._gates.values():
            reach_mm = CATCH_TILES * tile.batch.length_mm
            at(tile.middle_mm + self._from_eye_mm[gate.name] - reach_mm + 0.001, self._catch, gate)
        at(tile.lead_mm + self._length_mm, self._leave_line, tile)
        self._lay_next(tile.trail_mm)

    def _leave_eye(self, tile: BeltTile) -> None:
        tile.disturbed |= self.eye_stuck_at is not None
        if not tile.lifted and self.tiles[-1] is tile:
            self._shade_eye(False)

    def _leave_line(self, tile: BeltTile) -> None:
        if not tile.lifted:
            self._on_exit(self.tiles.popleft())

    def _shade_eye(self, blocked: bool) -> None:
        changed, self._eye_blocked = blocked != self._eye_blocked, blocked
        self._show_eye(flipped=False)
        if changed and self.eye_bounces:
            for number, delay_ns in enumerate(BOUNCES_NS):
                self.motion.after(delay_ns, self._show_eye, number % 2 == 0)

    def _show_eye(self, flipped: bool) -> None:
        self._sense(
            "photo_eye", self._eye_blocked != flipped if self.eye_stuck_at is None else self.eye_stuck_at
        )

    def _encoder_edge(self, number: int, mm_per_edge: float) -> None:
        if not self.encoder_dead:
            wire = self._sensors["encoder"][0]
            wire.drive(True, self.motion.now_ns)
            wire.drive(False, self.motion.now_ns)
        self.motion.at((number + 1) * mm_per_edge, self._encoder_edge, number + 1, mm_per_edge)

    def _sense(self, sensor: str, active: bool) -> None:
        if sensor in self._sensors:
            wire, high = self._sensors[sensor]
            if wire.state != (active == high):
                wire.drive(active == high, self.motion.now_ns)
                if self._on_pin:
                    self._on_pin(sensor, active)

    def _output_changed(self, name: str, active_high: bool, level: bool) -> None:
        on = level == active_high
        changed, self._levels[name] = on != self._levels[name], on
        if self._on_pin:
            self._on_pin(name, on)
        if name.startswith("gate:"):
            gate = self._gates[name.removeprefix("gate:")]
            self.motion.after(gate.lead_ms * MS, self._move_valve, gate, on)
        elif name == "line_ok" and changed:
            self._toggles += 1
            self.motion.after(self._relay_ns, self._check_relay, self._toggles)
            if on and not self.relay_closed:
                self._set_relay(True)

    def _check_relay(self, toggles: int) -> None:
        if toggles == self._toggles and self.relay_closed:
            self._set_relay(False)

    def _set_relay(self, closed: bool) -> None:
        self.relay_closed = closed
        self.drive_at(self._drive_mm_s)

    def _move_valve(self, gate: GateSettings, on: bool) -> None:
        self._valves[gate.name] = on
        self._catch(gate)

    def _catch(self, gate: GateSettings) -> None:
        if not self.gates_stuck_at.get(gate.name, self._valves[gate.name]):
            return
        at_gate_mm = self.motion.position_mm - self._from_eye_mm[gate.name]
        for tile in self.tiles:
            if not tile.lane and abs(tile.middle_mm - at_gate_mm) <= CATCH_TILES * tile.batch.length_mm:
                tile.lane = gate.name
                if gate.confirm_pin is not None:
                    sensor_mm = tile.middle_mm + self._from_eye_mm[gate.name] + gate.confirm_mm / 2
                    self.motion.at(sensor_mm, self._confirm, gate, tile, True)
                    self.motion.at(sensor_mm + tile.batch.length_mm / 4, self._confirm, gate, tile, False)

    def _confirm(self, gate: GateSettings, tile: BeltTile, active: bool) -> None:
        self._sense(f"confirm:{gate.name}", active and not tile.lifted)
