"""The daemon's controller and pins on a virtual belt, with a camera, an operator and a virtual clock."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

from edge.config import Config
from edge.line.controller import RUN_DOWN_NS, Controller
from edge.line.pins import Pins
from edge.sim.belt import LONGEST_GAP_TILES, Batch, BeltTile, VirtualBelt, first_gap_mm
from edge.sim.faults import RATE, Saboteur
from edge.sim.mock_pins import MockPins
from edge.sim.referee import Referee, Ruling
from edge.sim.vision import START_NS, VirtualVision
from edge.terms.alarms import Alarm, Unacknowledged
from edge.terms.messages import FromVision, Ready
from edge.terms.records import Entry, EventRecord, TileRecord
from edge.terms.units import MS, NEVER, S
from edge.terms.verdict import Verdict

OPERATOR_NS = 5 * S
"""From a fault until someone has cleared the belt, mended the cause and acknowledged."""
USUAL_GAP_TILES = (0.2, 0.6)
LONG_GAP_SHARE = 0.05


class VirtualLine:
    """Call `run_until` with times from the real clock to pace it, or `run` to go as fast as it can."""

    def __init__(
        self,
        config: Config,
        judge: Callable[[BeltTile], Verdict],
        ready: Ready,
        tiles: int,
        *,
        others: Sequence[Ready] = (),
        gap_tiles: tuple[float, float] = USUAL_GAP_TILES,
        faults: Iterable[str] = (),
        fault_rate: float = RATE,
        seed: int = 0,
        on_tile: Callable[[BeltTile, Ruling], None] | None = None,
        on_record: Callable[[Entry], None] | None = None,
    ) -> None:
        """`others` are the products that the faults may change over to."""
        self.config, self.products = config, [ready, *others]
        self.batches = [Batch.of(config, each.recipe.name, each.recipe.product) for each in self.products]
        self._fed = ready.recipe.name, ready.recipe.product
        self.operator_ns = OPERATOR_NS
        self.wall_offset_ms = time.time_ns() // MS
        self._tiles, self._on_tile, self.on_record = tiles, on_tile, on_record
        self._referee = Referee(config)
        self.summary = self._referee.summary
        self._saboteur = Saboteur(self, faults, Random(f"faults {seed}"), fault_rate)
        self._wires = MockPins()
        gaps_mm = self._gaps_mm(gap_tiles, Random(f"gaps {seed}"))
        self.belt = VirtualBelt(config, self.batches, self._wires, 0, gaps_mm, self._tile_left)
        self.motion = self.belt.motion
        self.vision = VirtualVision(config, self.belt, judge, ready, self._vision_said)
        self.controller: Controller | None = None
        """None while it is dead or held up."""
        self._unheard: list[FromVision] = []
        self._restarting = self._disk_full = False
        self._unsaved: list[Entry] = []
        self._start_controller(Unacknowledged())
        # A belt that line-OK does not hold back is started once the line is ready.
        self.motion.after(START_NS, self.drive, 1)

    @property
    def finished(self) -> bool:
        return self.summary.tiles >= self._tiles

    @property
    def feeding(self) -> bool:
        return self.summary.tiles + len(self.belt.tiles) + 1 < self._tiles

    @property
    def broken(self) -> bool:
        belt = self.belt
        damaged = belt.encoder_dead or bool(belt.gates_stuck_at) or belt.eye_stuck_at is not None
        return damaged or self._restarting or not self.controller or bool(self.controller.condition.fault)

    def run(self) -> None:
        self.run_until(NEVER)
        self.close()

    def close(self) -> None:
        if self.controller:
            self._disturb()
            self.controller.close(self.motion.now_ns)
            self.fill_disk(False)
            self._pass_on(self.controller)
        self._referee.close()

    def run_until(self, until_ns: int) -> None:
        motion, summary = self.motion, self.summary
        while summary.tiles < self._tiles:
            now_ns = min(motion.due_ns, self.controller.due_ns if self.controller else NEVER)
            if now_ns > until_ns:
                break
            motion.advance(now_ns)
            self.serve()
        summary.belt_s = motion.now_ns / S

    def serve(self) -> None:
        if controller := self.controller:
            self._pins.serve(controller, self.motion.now_ns)
            self._pass_on(controller)
            if (coming := controller.products.coming[:2]) != self._fed:
                self._fed = coming
                self.belt.feed(Batch.of(self.config, *coming))

    def drive(self, share: float) -> None:
        """At that share of the product's speed."""
        self.belt.drive_at(share * self.belt.batch.speed_mm_s)

    def fill_disk(self, full: bool) -> None:
        self._disk_full = full
        if self.controller:
            self.controller.journal_says("The disk is full." if full else "")

    def clear_belt(self) -> None:
        self.belt.lift_off()
        self.belt.repair()
        self.serve()

    def stall_controller(self, stall_ns: float) -> None:
        """Its whole process is held up, with every pin as it is."""
        controller, self.controller = self.controller, None
        self._wires.freeze()
        self.motion.after(stall_ns, self._wake, controller)

    def crash_controller(self, down_ns: float) -> None:
        assert self.controller
        self._end_controller(self.controller.left_by_a_crash(self.motion.now_ns), down_ns)

    def restart_controller(self, down_ns: float) -> None:
        """As `systemctl restart` does. Nobody comes."""
        assert self.controller
        self._restarting = True
        self.controller.stop(self.motion.now_ns)
        self.motion.after(RUN_DOWN_NS, self._finish_stop, self.controller, down_ns)

    def _finish_stop(self, controller: Controller, down_ns: float) -> None:
        controller.close(self.motion.now_ns)
        self._pass_on(controller)
        self._end_controller(controller.left_by_a_stop, down_ns)

    def _end_controller(self, left: Unacknowledged, down_ns: float) -> None:
        self._pins.close()  # as the unit's ExecStopPost does
        self.controller, self._restarting = None, True
        self.vision.kill()
        self._disturb()
        self.motion.after(down_ns, self._start_controller, left)

    def _start_controller(self, left: Unacknowledged) -> None:
        self._disturb()
        self._pins = Pins(self.config, self._wires, threaded=False)
        self.controller = Controller(
            self.config, self.motion.now_ns, self._pins.eye_blocked, left, self.vision.stored.recipe
        )
        self.vision.start()

    def _wake(self, controller: Controller) -> None:
        self.controller = controller
        self._disturb()
        self._wires.thaw()
        self.serve()
        while self._unheard:
            self._vision_said(self._unheard.pop(0))

    def _disturb(self) -> None:
        for tile in self.belt.tiles:
            tile.disturbed = True

    def _gaps_mm(self, usual: tuple[float, float], rng: Random) -> Iterator[float]:
        yield first_gap_mm(self.config, self.batches[0])
        for _ in range(self._tiles - 1):
            self._saboteur.next_tile()
            gaps = (usual[1], LONGEST_GAP_TILES) if rng.random() < LONG_GAP_SHARE else usual
            yield rng.uniform(*gaps) * self.belt.batch.length_mm

    def _pass_on(self, controller: Controller) -> None:
        for message in controller.take_for_vision(self.motion.now_ns):
            self.vision.hear(message)
        while controller.records:
            record = controller.records.pop(0)
            if isinstance(record, TileRecord):
                self._referee.read(record)
            elif isinstance(record, EventRecord) and record.kind == "alarm":
                self._note_alarm(record, controller)
            if self.on_record:
                self._unsaved.append((record.at_ns // MS + self.wall_offset_ms, record))
        if self._unsaved and self.on_record and not self._disk_full:
            for entry in self._unsaved:
                self.on_record(entry)
            self._unsaved.clear()

    def _note_alarm(self, record: EventRecord, controller: Controller) -> None:
        summary, fault = self.summary, controller.condition.fault
        summary.alarms[record.name] = summary.alarms.get(record.name, 0) + 1
        if record.name.startswith("drift-"):
            stood = f"after {summary.tiles:,} tiles, {summary.diverted:,} of them diverted"
            summary.drifts.append(f"{stood}: {record.detail}")
        if fault and fault.code == record.name:
            self.motion.after(self.operator_ns, self._attend, controller, fault)

    def _vision_said(self, message: FromVision) -> None:
        if not (controller := self.controller):
            self._unheard.append(message)
            return
        if self._restarting and isinstance(message, Ready) and not controller.condition.stopping:
            self._restarting = False
            if crash := controller.condition.alarms.get("crash"):
                controller.acknowledge(
                    [crash.number], self.motion.now_ns
                )  # from afar: nobody touches the belt
        controller.hear(message, self.motion.now_ns)

    def _attend(self, controller: Controller, fault: Alarm) -> None:
        # Someone at the console may have been quicker.
        if (
            controller is self.controller
            and controller.condition.fault is fault
            and not controller.condition.stopping
        ):
            self.clear_belt()
            controller.acknowledge([fault.number], self.motion.now_ns)

    def _tile_left(self, tile: BeltTile) -> None:
        ruling = self._referee.rule(tile)
        if self._on_tile:
            self._on_tile(tile, ruling)
