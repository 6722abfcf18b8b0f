"""The line's logic, as a pure function of events and time. It reads no clock and touches no pin."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from edge.line.belt import EncoderBelt, make_belt
from edge.line.condition import Condition
from edge.line.drift import Drift, DriftWatch
from edge.line.eye import Eye
from edge.line.gate import Gate
from edge.line.routing import Rules, choose_gate
from edge.line.sweep import Sweep
from edge.line.tile import TrackedTile
from edge.line.tracker import Tracker
from edge.line.trigger import Trigger
from edge.terms.alarms import Alarm
from edge.terms.messages import (
    Changed,
    Emptied,
    Entered,
    Failed,
    Found,
    FromVision,
    Judged,
    Ready,
    Recipe,
    Shadowed,
    Sighted,
    ToVision,
    Watched,
)
from edge.terms.records import EventRecord, Record
from edge.terms.status import Counts, InFlight, Status
from edge.terms.units import MS, NEVER, S
from edge.terms.verdict import rejected_for

if TYPE_CHECKING:
    from edge.config import Config

BOUNCE_NS = 20 * MS
FAULT_SWEEP_TILES = 2
"""After a fault the sweep ends this far behind the photo-eye: people will be reaching onto the belt."""


class Controller:
    """Give it events, call `advance`, act on its four lists and empty them. Call again by `due_ns`."""

    def __init__(self, config: Config, now_ns: int, eye_blocked: bool = False, last_alarm: int = 0) -> None:
        self.switches: list[tuple[str, bool]] = []
        self.to_vision: list[ToVision] = []
        self.edges: list[tuple[int, float]] = []
        """Encoder edges, for the vision process's copy of the belt."""
        self.records: list[Record] = []
        self.due_ns = self.gate_due_ns = now_ns
        toggle_ns = round(config.signals.line_ok_ms * MS)
        self.condition = Condition(toggle_ns, self._switch, self.records.append, now_ns, last_alarm)
        self.counts = Counts()
        self.rules = Rules.of(config.gates)
        self.belt = make_belt(config.belt, config.encoder, now_ns)

        self._config = config
        self._now_ns = now_ns
        self._tile_mm = config.belt.tile_length_mm
        self._encoder = self.belt if isinstance(self.belt, EncoderBelt) else None
        self._steps = 0
        self._eye_changes, self._eye_changed_ns = 0, now_ns - BOUNCE_NS
        self._gates = {
            gate.name: Gate(gate, self._tile_mm, self.belt, self._switch, self.raise_alarm)
            for gate in config.gates
        }
        self._reject_gate = self._gates.get(choose_gate(self.rules, None))
        self._good_lanes = self.rules.good_lanes
        self._settled_mm = config.settled_mm
        self._trigger = None
        if config.signals.trigger_pin is not None:
            self._trigger = Trigger(self.belt, self._tile_mm / 3, config.camera.period_ns, self._switch)
        self._sweep = Sweep(self._tile_mm, self._at_reject_gate_mm())
        eye = Eye(config.photo_eye.debounce_mm if config.photo_eye else 0.0, eye_blocked)
        self._tracker = Tracker(config.belt, self.belt, eye, self._sweep, self._tell, self.raise_alarm)
        self._tracker.distrust(self.belt.position(now_ns), self.belt.position(now_ns))

        self._model, self._recipe = "", Recipe()
        self._drift_watch = DriftWatch(self._recipe.signs)
        self._uninspected_run = self._reject_run = 0
        self._spare_ms: float | None = None

    # Events from the sensors. Each carries the time at which it happened.

    def eye_changed(self, blocked: bool, at_ns: int) -> None:
        self._tracker.eye_changed(blocked, at_ns)
        if self._encoder and at_ns - self._eye_changed_ns >= BOUNCE_NS:
            # One change can come within a single step of the encoder. A whole tile or gap cannot.
            self._eye_changes += 1
            if self._eye_changes > 1:
                self.raise_alarm("encoder")
        self._eye_changed_ns = at_ns

    def encoder_stepped(self, steps: int, at_ns: int) -> None:
        assert self._encoder
        self._steps += steps
        position_mm = self._steps * self._encoder.mm_per_edge
        if position_mm > self._encoder.edge_mm:
            self._eye_changes = 0
            self._encoder.move(at_ns, position_mm)
            if self.condition.blind_ns is None:
                self.edges.append((at_ns, position_mm))

    def tile_arrived(self, gate: str, at_ns: int) -> None:
        self._gates[gate].arrived(at_ns)

    # Events from the vision process and the operator.

    def hear(self, message: FromVision, now_ns: int) -> None:
        self._now_ns = now_ns
        match message:
            case Watched():
                self._sweep.watched(message.from_mm, message.to_mm)
            case Sighted():
                self._tracker.sighted(message.point_mm)
            case Found():
                self._tracker.found(message)
            case Judged():
                self._take_verdict(message)
                self._watch_drift(message)
            case Shadowed():
                self._take_shadow(message)
            case Changed():
                self._take_model(message.running)
            case Ready():
                self._take_model(message)
                self._vision_came()
            case Failed():
                self._vision_went(message.reason)

    def acknowledge(self, numbers: Collection[int], now_ns: int, who: str = "") -> str:
        """Ends the alarms that are named, and no other. Returns why it ended none, or an empty string."""
        condition = self.condition
        waiting = [alarm for alarm in condition.alarms.values() if alarm.number]
        named = [alarm for alarm in waiting if alarm.number in numbers]
        if not named and (numbers or waiting):
            cause = (
                "That alarm has already ended." if numbers else "Give the number of the alarm to acknowledge."
            )
            others = [f"Alarm {alarm.number} is waiting: {alarm.cause}" for alarm in waiting]
            return " ".join([cause, *others, "Nothing was acknowledged."])
        for alarm in named:
            self._note_action("acknowledge", now_ns, who, f"{alarm.code}: {alarm.cause}")
            if alarm.fault:
                self._resume(now_ns)
            elif alarm.code == "rejects-in-a-row":
                self._reject_run = 0
            elif alarm.code != "crash":
                self._restart_drift_watch()
            condition.clear_alarm(alarm.code, now_ns)
        return ""

    def _resume(self, now_ns: int) -> None:
        self._clear_belt("lifted off")
        self.to_vision.append(Emptied())
        self._uninspected_run = self._eye_changes = 0
        if self.condition.blind_ns is not None:
            self.condition.proven, self.condition.blind_ns = False, now_ns
        self._distrust_belt()

    def set_trial(self, on: bool, now_ns: int, who: str = "") -> None:
        self._note_action("trial on" if on else "trial off", now_ns, who)
        if on:
            for gate in self._gates.values():
                for tile in gate.stand_down():
                    tile.state, tile.fate = "trial", self._fate_straight_on()
        self.condition.trial = on
        self.condition.update(now_ns)

    def stop(self, now_ns: int) -> None:
        """Drops line-OK for good. Tiles are still sorted while the belt runs down."""
        self._note_action("stop", now_ns)
        self.condition.stopping = True
        self.condition.update(now_ns)

    def close(self) -> None:
        self._clear_belt("left on belt")

    def raise_alarm(self, code: str, detail: str = "") -> None:
        alarm = Alarm.of(code, detail, self._now_ns)
        if self.condition.raise_alarm(alarm) and alarm.fault:
            self._sweep.stop_at(self.belt.position(self._now_ns) + FAULT_SWEEP_TILES * self._tile_mm)

    def journal_says(self, problem: str) -> None:
        if problem:
            self.raise_alarm("journal", problem)
        else:
            self.condition.clear_alarm("journal", self._now_ns)

    # Time.

    def advance(self, now_ns: int) -> None:
        self._now_ns = now_ns
        due_ns = min(self._watch(now_ns), self._tracker.advance(now_ns))
        gate_due_ns = min(self._decide(now_ns), self._sweep_belt(now_ns))
        for gate in self._gates.values():
            gate_due_ns = min(gate_due_ns, gate.advance(now_ns))
        if self._trigger:
            gate_due_ns = min(gate_due_ns, self._trigger.advance(now_ns))
        self.gate_due_ns = gate_due_ns
        self.due_ns = min(due_ns, gate_due_ns, self._settle(now_ns), self.condition.advance(now_ns))

    @property
    def tiles_in_flight(self) -> int:
        return len(self._tracker.tiles)

    def status(self, now_ns: int) -> Status:
        position_mm = self.belt.position(now_ns)
        in_flight = [
            InFlight(
                tile.number,
                position_mm - tile.lead_mm,
                tile.verdict.label if tile.verdict else None,
                tile.verdict.reject if tile.verdict else None,
            )
            for tile in self._tracker.tiles
        ]
        stopped = self.belt.reaches(position_mm) < now_ns - S
        speed_mm_s = 0.0 if stopped else self.belt.speed_mm_s
        alarms = list(self.condition.alarms.values())
        return Status(
            self.condition.state,
            self.condition.trial,
            self._model,
            alarms,
            replace(self.counts, rejected_for=self.counts.rejected_for.copy()),
            in_flight,
            speed_mm_s,
            self._spare_ms,
        )

    def _take_model(self, message: Ready) -> None:
        """Neither a new threshold nor a restart of vision makes the line forget how it looked."""
        changed = (message.model, message.recipe.name) != (self._model, self._recipe.name)
        self._model, self._recipe = message.model, message.recipe
        if changed:
            self._restart_drift_watch()

    def _restart_drift_watch(self) -> None:
        self._show_drift(self._drift_watch.drift, None)
        self._drift_watch = DriftWatch(self._recipe.signs)

    def _watch_drift(self, judged: Judged) -> None:
        if judged.verdict and self._config.limits.drift:
            before = self._drift_watch.drift
            self._drift_watch.add(judged.verdict)
            if self._drift_watch.drift != before:
                self._show_drift(before, self._drift_watch.drift)

    def _show_drift(self, before: Drift | None, now: Drift | None) -> None:
        if now:
            self.raise_alarm(f"drift-{now.cause}", now.detail)
        if before:
            self.condition.clear_alarm(f"drift-{before.cause}", self._now_ns)

    def _vision_came(self) -> None:
        if self._encoder:
            self.edges.append((self._encoder.edge_ns, self._encoder.edge_mm))
        elif self.condition.state == "starting":
            self._distrust_belt()  # Line-OK is about to start it.
        self.condition.proven, self.condition.blind_ns = True, None
        self.condition.clear_alarm("vision", self._now_ns)
        self.condition.update(self._now_ns)

    def _vision_went(self, reason: str) -> None:
        if self.condition.blind_ns is None:
            self.condition.blind_ns = self._now_ns
        for tile in self._tracker.tiles:
            if not (tile.verdict or tile.state):
                tile.cause = tile.cause or "vision failed"
        self.raise_alarm("vision", reason)

    def _watch(self, now_ns: int) -> int:
        """The two faults that show themselves only by silence."""
        if self.condition.fault:
            return NEVER
        silent_ns = self._encoder.silent_ns if self._encoder else NEVER
        since_ns = self.condition.blind_ns
        blind_ns = NEVER if since_ns is None else since_ns + round(self._config.limits.blind_s * S)
        if min(silent_ns, blind_ns) > now_ns:
            return min(silent_ns, blind_ns)
        self.raise_alarm("encoder" if silent_ns <= now_ns else "blind")
        return NEVER

    def _deadline(self, tile: TrackedTile) -> int:
        return min([gate.due(tile.lead_mm) for gate in self._gates.values()])

    def _take_verdict(self, judged: Judged) -> None:
        tile = next((tile for tile in reversed(self._tracker.tiles) if tile.lead_mm == judged.lead_mm), None)
        if tile is None or tile.state or self._deadline(tile) < self._now_ns:
            return
        tile.verdict, tile.model, tile.picture = judged.verdict, self._model, judged.picture
        tile.recipe, tile.threshold = self._recipe.name, self._recipe.threshold
        tile.cause = tile.cause or judged.cause
        if judged.verdict and self.belt.speed_mm_s:
            left_mm = tile.lead_mm - self.belt.position(self._now_ns)
            tile.spare_ms = self._spare_ms = min(
                (left_mm + gate.distance_mm) / self.belt.speed_mm_s * 1000 - gate.lead_ms
                for gate in self._config.gates
            )

    def _take_shadow(self, shadowed: Shadowed) -> None:
        for tile in self._tracker.tiles:
            if tile.lead_mm == shadowed.lead_mm and tile.verdict:
                tile.shadow, tile.shadow_model = shadowed.verdict, shadowed.model
                tile.picture = tile.picture or shadowed.picture

    def _decide(self, now_ns: int) -> int:
        """Chooses the gate of each tile that has reached the first one."""
        for tile in self._tracker.tiles:
            if tile.state:
                continue
            if (due_ns := self._deadline(tile)) > now_ns:
                return due_ns
            if self.condition.state in ("starting", "fault"):
                tile.cause = tile.cause or self.condition.state
            elif tile.verdict is None:
                tile.cause = tile.cause or "late"
            tile.state = "trial" if self.condition.trial else self.condition.state
            tile.gate = choose_gate(self.rules, None if tile.cause else tile.verdict)
            if self.condition.trial or not tile.gate:
                tile.fate = self._fate_straight_on()
            else:
                self._gates[tile.gate].take(tile, "passed" if tile.gate in self._good_lanes else "diverted")
            self._count_runs(tile)
        return NEVER

    def _fate_straight_on(self) -> str:
        return "passed" if "" in self._good_lanes else "diverted"

    def _count_runs(self, tile: TrackedTile) -> None:
        limits = self._config.limits
        if tile.cause in ("starting", "fault"):
            return
        if tile.cause or tile.verdict is None:
            self._uninspected_run += 1
            if self._uninspected_run >= limits.uninspected_in_a_row:
                self.raise_alarm("uninspected", f"The last one: {tile.cause}.")
            return
        self._uninspected_run = 0
        self._reject_run = self._reject_run + 1 if tile.verdict.reject else 0
        if self._reject_run >= limits.rejects_in_a_row > 0:
            self.raise_alarm("rejects-in-a-row")
        else:
            self.condition.clear_alarm("rejects-in-a-row", self._now_ns)

    def _sweep_belt(self, now_ns: int) -> int:
        # With no reject gate, what no gate takes is rejected already.
        gate = self._reject_gate or next(iter(self._gates.values()))
        while (due_ns := gate.due(place_mm := self._sweep.next_mm)) <= now_ns:
            known_mm = (tile.lead_mm for tile in self._tracker.tiles if tile.placed)
            if (
                self._sweep.step(gate.sweep_pitch_mm, known_mm)
                and self._reject_gate
                and not self.condition.trial
            ):
                gate.sweep(place_mm, now_ns)
        return due_ns

    def _settle(self, now_ns: int) -> int:
        tiles = self._tracker.tiles
        while tiles:
            if (due_ns := self.belt.reaches(tiles[0].lead_mm + self._settled_mm)) > now_ns:
                return due_ns
            self._record(tiles.popleft(), "missed")
        return NEVER

    def _clear_belt(self, fate: str) -> None:
        for gate in self._gates.values():
            gate.stand_down()
        while self._tracker.tiles:
            self._record(self._tracker.tiles.popleft(), fate)

    def _record(self, tile: TrackedTile, fate: str) -> None:
        if not tile.fate:
            tile.cause = tile.cause or fate
        tile.recipe = tile.recipe or self._recipe.name
        record = tile.record(self.condition.state, fate)
        self.records.append(record)
        self.counts.tiles += 1
        self.counts.passed += record.fate == "passed"
        self.counts.diverted += record.fate != "passed"
        self.counts.uninspected += record.verdict is None
        if kind := rejected_for(record.verdict):
            self.counts.rejected_for[kind] = self.counts.rejected_for.get(kind, 0) + 1

    def _at_reject_gate_mm(self) -> float:
        """The place of a tile that the reject gate could still just fire for."""
        gate = self._reject_gate.settings if self._reject_gate else self._config.gates[0]
        # One step further, so that the gate does not move before the belt does.
        step_mm = self._encoder.mm_per_edge if self._encoder else 0.0
        return self.belt.position(self._now_ns + round(gate.lead_ms * MS)) + step_mm - gate.distance_mm

    def _distrust_belt(self) -> None:
        """Tiles may have been moved by hand; and without an encoder, the belt may have been standing."""
        position_mm = self.belt.position(self._now_ns)
        run_up_mm = 0.0 if self._encoder else self.belt.speed_mm_s * self._config.belt.run_up_s
        self._sweep.restart(self._at_reject_gate_mm())
        self._tracker.distrust(position_mm, position_mm + run_up_mm)
        if self._encoder:
            self._encoder.silent_ns = NEVER

    def _switch(self, output: str, on: bool) -> None:
        self.switches.append((output, on))

    def _tell(self, message: ToVision) -> None:
        if self.condition.blind_ns is None:
            self.to_vision.append(message)
            if self._trigger and isinstance(message, Entered):
                self._trigger.want(message.lead_mm + self._config.belt.camera_mm)
        elif isinstance(message, Entered):
            self._tracker.tiles[-1].cause = "vision failed" if self.condition.proven else "starting"

    def _note_action(self, name: str, now_ns: int, who: str = "", detail: str = "") -> None:
        self._now_ns = now_ns
        self.records.append(EventRecord(at_ns=now_ns, kind="action", name=name, detail=detail, who=who))
