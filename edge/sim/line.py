"""The daemon's controller and pins on a virtual belt, with a camera, an operator and a virtual clock."""

import time
from collections.abc import Callable, Iterable, Iterator
from random import Random

from edge.config import Config
from edge.line.controller import Controller
from edge.line.pins import Pins
from edge.sim.belt import CATCH_TILES, BeltTile, VirtualBelt, first_gap_mm
from edge.sim.faults import RATE, Saboteur
from edge.sim.mock_pins import MockPins
from edge.sim.referee import Referee, Ruling
from edge.sim.vision import VirtualVision
from edge.terms.alarms import Alarm
from edge.terms.messages import FromVision, Moved, Ready
from edge.terms.records import Entry, EventRecord
from edge.terms.units import MS, NEVER, S
from edge.terms.verdict import Verdict

OPERATOR_NS = 5 * S
"""From a fault until someone has cleared the belt, mended the cause and acknowledged."""
USUAL_GAP_TILES = (0.2, 0.6)
LONG_GAP_TILES = (0.6, 3.0)
LONG_GAP_SHARE = 0.05


class VirtualLine:
    """Call `run_until` with times from the real clock to pace it, or `run` to go as fast as it can."""

    def __init__(
        self,
        config: Config,
        judge: Callable[[BeltTile], Verdict],
        tiles: int,
        *,
        faults: Iterable[str] = (),
        fault_rate: float = RATE,
        seed: int = 0,
        ready: Ready | None = None,
        on_tile: Callable[[BeltTile, Ruling], None] | None = None,
        on_record: Callable[[Entry], None] | None = None,
    ) -> None:
        self.config = config
        self.operator_ns = OPERATOR_NS
        self.wall_offset_ms = time.time_ns() // MS
        self._tiles, self._on_tile, self.on_record = tiles, on_tile, on_record
        self._referee = Referee(config)
        self.summary = self._referee.summary
        self._saboteur = Saboteur(self, faults, Random(f"faults {seed}"), fault_rate)
        self._wires = MockPins()
        self.belt = VirtualBelt(
            config, self._wires, 0, self._gaps_mm(Random(f"gaps {seed}")), self._tile_left
        )
        self.motion = self.belt.motion
        self.vision = VirtualVision(config, self.belt, judge, ready or Ready(""), self._vision_said)
        self.controller: Controller | None = None
        self._restarting = self._disk_full = False
        self._unsaved: list[Entry] = []
        self._start_controller()
        self.belt.drive_at(config.belt.speed_mm_s)

    @property
    def finished(self) -> bool:
        return self.summary.tiles >= self._tiles

    @property
    def broken(self) -> bool:
        belt = self.belt
        damaged = belt.encoder_dead or bool(belt.gates_stuck_at) or belt.eye_stuck_at is not None
        return damaged or self._restarting or bool(self.controller and self.controller.condition.fault)

    def run(self) -> None:
        self.run_until(NEVER)
        self.close()

    def close(self) -> None:
        if self.controller:
            self.controller.close()
            self.fill_disk(False)
            self._pass_on(self.controller)

    def run_until(self, until_ns: int) -> None:
        motion, summary = self.motion, self.summary
        while summary.tiles < self._tiles:
            now_ns = min(motion.due_ns, self.controller.due_ns if self.controller else NEVER)
            if now_ns > until_ns:
                break
            motion.advance(now_ns)
            self._serve()
        summary.belt_s = motion.now_ns / S

    def fill_disk(self, full: bool) -> None:
        self._disk_full = full
        if self.controller:
            self.controller.journal_says("The disk is full." if full else "")

    def clear_belt(self) -> None:
        self.belt.lift_off()
        self.belt.repair()
        self._serve()

    def crash_controller(self, down_ns: float) -> None:
        self._pins.close()  # as the unit's ExecStopPost does
        self.controller, self._restarting = None, True
        self.vision.kill()
        for tile in self.belt.tiles:
            if self.motion.position_mm - tile.lead_mm < self._past_gate_mm:
                tile.verdict = None  # It died with the controller.
        self.motion.after(down_ns, self._start_controller)

    @property
    def _past_gate_mm(self) -> float:
        return self.config.first_gate_mm - CATCH_TILES * self.config.belt.tile_length_mm

    def _start_controller(self) -> None:
        self._pins = Pins(self.config, self._wires, threaded=False)
        self.controller = Controller(self.config, self.motion.now_ns, self._pins.eye_blocked)
        self.vision.start()

    def _gaps_mm(self, rng: Random) -> Iterator[float]:
        yield first_gap_mm(self.config)
        for _ in range(self._tiles - 1):
            self._saboteur.next_tile()
            gaps = LONG_GAP_TILES if rng.random() < LONG_GAP_SHARE else USUAL_GAP_TILES
            yield rng.uniform(*gaps) * self.config.belt.tile_length_mm

    def _serve(self) -> None:
        if controller := self.controller:
            self._pins.serve(controller, self.motion.now_ns)
            self._pass_on(controller)

    def _pass_on(self, controller: Controller) -> None:
        if controller.edges:
            self.vision.hear(Moved(controller.edges))
            controller.edges.clear()
        while controller.to_vision:
            self.vision.hear(controller.to_vision.pop(0))
        while controller.records:
            record = controller.records.pop(0)
            if isinstance(record, EventRecord) and record.kind == "alarm":
                self.summary.alarms[record.name] = self.summary.alarms.get(record.name, 0) + 1
                if record.name.startswith("drift-"):
                    stood = f"after {self.summary.tiles:,} tiles, {self.summary.diverted:,} of them diverted"
                    self.summary.drifts.append(f"{stood}: {record.detail}")
                if controller.condition.alarms.get(record.name) is controller.condition.fault is not None:
                    self.motion.after(self.operator_ns, self._attend, controller, controller.condition.fault)
            if self.on_record:
                self._unsaved.append((record.at_ns // MS + self.wall_offset_ms, record))
        if self._unsaved and self.on_record and not self._disk_full:
            for entry in self._unsaved:
                self.on_record(entry)
            self._unsaved.clear()

    def _vision_said(self, message: FromVision) -> None:
        assert self.controller
        if self._restarting and isinstance(message, Ready):
            # The relay called a person, who takes what went past the gates while nothing worked them.
            self._restarting = False
            self.belt.lift_off(beyond_mm=self._past_gate_mm)
        self.controller.hear(message, self.motion.now_ns)

    def _attend(self, controller: Controller, fault: Alarm) -> None:
        if controller.condition.fault is fault:  # Someone at the console may have been quicker.
            self.clear_belt()
            controller.acknowledge([fault.number], self.motion.now_ns)

    def _tile_left(self, tile: BeltTile) -> None:
        ruling = self._referee.rule(tile)
        if self._on_tile:
            self._on_tile(tile, ruling)
