"""The line's logic, as a pure function of events and time. It reads no clock and touches no pin."""

from __future__ import annotations

from collections.abc import Collection
from math import inf, sqrt
from typing import TYPE_CHECKING

from msgspec.structs import replace

from edge.line.belt import HARDEST_BRAKING_MM_S2, EncoderBelt, SteadyBelt, make_belt
from edge.line.condition import Condition
from edge.line.drift import Drift, DriftWatch
from edge.line.eye import Eye
from edge.line.gate import LATEST_OPENING
from edge.line.gates import Gates
from edge.line.ledger import LEFT_ON_BELT, LIFTED_OFF, Ledger
from edge.line.products import Product, Products
from edge.line.recurrence import Recurrence
from edge.line.tile import TrackedTile
from edge.line.tracker import Tracker
from edge.line.trigger import Trigger
from edge.terms.alarms import FAULTS, Alarm, Unacknowledged
from edge.terms.messages import (
    CHANGEOVER,
    LINES_OWN,
    SET_UP,
    Changed,
    ChangeOver,
    Emptied,
    Entered,
    Failed,
    Found,
    FromVision,
    Judged,
    Moved,
    Paced,
    Prepared,
    Ready,
    Recipe,
    Shadowed,
    Sighted,
    ToVision,
    Watched,
)
from edge.terms.records import EventRecord, Record
from edge.terms.status import InFlight, Status
from edge.terms.units import MS, NEVER, S

if TYPE_CHECKING:
    from edge.config import Config

EDGES_NS = 10 * MS
"""How often vision is told of the encoder."""
RUN_DOWN_NS = 2 * S
"""From `stop` until `close`, at most."""
CRASH_NOTICE_NS = 100 * MS
BOUNCE_NS = 20 * MS
MOST_LOST_TILES = 1 / 8
"""Of travel that the encoder did not report. With more, a gate could miss."""
NOTHING_LEFT = Unacknowledged()
BELT_NOT_EMPTY = (
    "That recipe has another belt speed, and without an encoder the tiles on the belt would miss their gates. "
    "Let the belt run empty, then switch again."
)


class Controller:
    """Give it events, call `advance`, empty `switches` and `records`, and `take_for_vision`. Call again by `due_ns`."""

    def __init__(
        self,
        config: Config,
        now_ns: int,
        eye_blocked: bool = False,
        before: Unacknowledged = NOTHING_LEFT,
        recipe: Recipe = LINES_OWN,
    ) -> None:
        """`recipe` is the one that vision will load: the belt is swept for its tiles meanwhile."""
        self.switches: list[tuple[str, bool]] = []
        self.to_vision: list[ToVision] = []
        self.edges: list[tuple[int, float]] = []
        """Encoder edges, for the vision process's copy of the belt."""
        self.records: list[Record] = []
        self.due_ns = self.gate_due_ns = now_ns
        toggle_ns = round(config.signals.line_ok_ms * MS)
        self.condition = Condition(toggle_ns, self._switch, self.records.append, now_ns, before.last_number)
        self.products = products = Products(config, recipe, before.lengths_mm)
        self.belt = belt = make_belt(products.coming.belt, config.encoder, now_ns)

        self._config = config
        self._now_ns = now_ns
        self._encoder = belt if isinstance(belt, EncoderBelt) else None
        self._stops_belt = config.signals.line_ok_pin is not None
        self._stops_unseen = self._stops_belt and not self._encoder
        """Line-OK stops and starts the belt, and nothing tells us when."""
        self._steps = self._edges_ns = 0
        self._eye_changes, self._eye_changed_ns = 0, now_ns - BOUNCE_NS
        debounce_mm = config.photo_eye.debounce_mm if config.photo_eye else 0.0
        self._eye = Eye(debounce_mm, products.coming.belt.speed_mm_s, eye_blocked)
        self._tracker = Tracker(products, belt, self._eye, self._tell, self.raise_alarm)
        self._gates = Gates(config, belt, self._tracker, self._switch, self.raise_alarm)
        self.ledger = Ledger(
            config, belt, self._tracker, self._gates, self.records.append, lambda: self.condition.state
        )
        self._trigger = None
        if config.signals.trigger_pin is not None:
            self._trigger = Trigger(belt, products, config.camera.period_ns, self._switch)

        self._running = Ready("", recipe=recipe)
        self._prepared: Recipe | None = None
        """It waits for a gap between two tiles."""
        self._drift_watch = DriftWatch(self._running.recipe.signs)
        self._recurrence = Recurrence()
        self._uninspected_run = self._reject_run = 0
        self._spare_ms: float | None = None
        self._distrust_belt(lanes_too=True)
        if before.fault in FAULTS:
            self.raise_alarm(before.fault, "That was before the restart.")
        if before.crash:
            self.raise_alarm("crash")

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
            if self._encoder.lost_mm(at_ns, position_mm) > MOST_LOST_TILES * self.products.least_mm:
                self.raise_alarm("encoder", "Some of its steps were lost.")
            self._eye_changes = 0
            self._encoder.move(at_ns, position_mm)
            if self.condition.blind_ns is None:
                self.edges.append((at_ns, position_mm))

    def tile_arrived(self, gate: str, at_ns: int) -> None:
        self._gates.by_name[gate].arrived(at_ns)

    # Events from the vision process and the operator.

    def hear(self, message: FromVision, now_ns: int) -> None:
        self._now_ns = now_ns
        match message:
            case Watched():
                self._forget_what_has_left()
                self._tracker.doubts.watched(message.from_mm, message.to_mm)
            case Sighted():
                self._tracker.sighted(message.point_mm)
            case Found():
                self._tracker.found(message)
            case Judged():
                self._take_verdict(message)
                self._watch_drift(message)
                self._watch_places(message)
            case Shadowed():
                if (tile := self._tile_at(message.lead_mm)) and tile.verdict:
                    tile.shadowed = message
            case Prepared():
                self._prepared = message.recipe
            case Changed():
                if message.id:  # After a changeover that failed, this brings the old product back.
                    self._take_product(message.running.recipe)
                self._take_model(message.running)
            case Ready():
                self._take_product(message.recipe)
                self._take_model(message)
                self._vision_came()
            case Failed():
                self._vision_went(message.reason)

    def acknowledge(self, numbers: Collection[int], now_ns: int, who: str = "") -> str:
        """Ends the alarms that are named, and no other. Returns why it ended none, or an empty string."""
        waiting = [alarm for alarm in self.condition.alarms.values() if alarm.number]
        named = [alarm for alarm in waiting if alarm.number in numbers]
        if not named and (numbers or waiting):
            cause = "That alarm has already ended." if numbers else "Give the number of the alarm."
            others = [f"Alarm {alarm.number} is waiting: {alarm.cause}" for alarm in waiting]
            return " ".join([cause, *others, "Nothing was acknowledged."])
        for alarm in named:
            self._note_action("acknowledge", now_ns, who, alarm.cause)
            if alarm.fault:
                self._resume(now_ns)
            elif alarm.code == "rejects-in-a-row":
                self._reject_run = 0
            elif alarm.code == "same-place":
                self._recurrence = Recurrence()
            elif (drift := self._drift_watch.drift) and alarm.code == drift.alarm:
                self._restart_drift_watch()
            self.condition.clear_alarm(alarm.code, now_ns)
        return ""

    def set_trial(self, on: bool, now_ns: int, who: str = "") -> None:
        self._note_action("trial on" if on else "trial off", now_ns, who)
        if on:
            for tile in self._gates.stand_down(now_ns):
                tile.state = "trial"
        self.condition.trial = on
        self.condition.update(now_ns)

    def stop(self, now_ns: int) -> None:
        """Drops line-OK for good. Tiles are still sorted while the belt runs down."""
        self._note_action("stop", now_ns)
        self.condition.stop(now_ns)
        self._lose_belt()
        self._gates.aim_until(self.ledger.followed_mm)

    def close(self, now_ns: int) -> None:
        self._now_ns = now_ns
        position_mm = self.belt.position(now_ns)
        if self._stops_belt and any(self._gates.strands(tile, position_mm) for tile in self._tracker.tiles):
            self.condition.raise_alarm(Alarm.of("stranded", "", now_ns))
        self._gates.stand_down(now_ns)
        self.ledger.clear_belt(now_ns, LEFT_ON_BELT)

    @property
    def left_by_a_stop(self) -> Unacknowledged:
        lengths_mm = self.products.least_mm, self.products.most_mm
        return replace(self.condition.unacknowledged, lengths_mm=lengths_mm)

    def left_by_a_crash(self, now_ns: int) -> Unacknowledged:
        """What the next run must know if this one ends within `CRASH_NOTICE_NS`, without warning."""
        condition, belt = self.condition, self.products.coming.belt
        left = replace(self.left_by_a_stop, crash=True)
        if not self._stops_belt or condition.state not in ("running", "degraded"):
            return left
        # The belt is taken to brake no more slowly than it starts.
        coasting_mm = belt.speed_mm_s * ((condition.relay_ns + CRASH_NOTICE_NS) / S + belt.run_up_s / 2)
        escapes = self._gates.could_escape(self.belt.position(now_ns), coasting_mm)
        return replace(left, fault="stranded") if escapes else left

    def raise_alarm(self, code: str, detail: str = "") -> None:
        condition, now_ns = self.condition, self._now_ns
        if code in FAULTS and condition.stopping and self._stops_unseen and now_ns > condition.lets_go_ns:
            return  # A belt that is running down looks like all of them.
        if code == "encoder" and self._encoder:
            self.ledger.followed_mm = min(self.ledger.followed_mm, self._encoder.edge_mm)
        if condition.raise_alarm(Alarm.of(code, detail, now_ns)) and code in FAULTS:
            self._lose_belt()
            self._gates.end_sweep(self.belt.position(now_ns))

    def journal_says(self, problem: str) -> None:
        if problem:
            self.raise_alarm("journal", problem)
        else:
            self.condition.clear_alarm("journal", self._now_ns)

    # Time.

    def advance(self, now_ns: int) -> None:
        self._now_ns = now_ns
        due_ns = min(self._watch(now_ns), self._tracker.advance(now_ns))
        if self._prepared and self._tracker.between_tiles:
            self._change_over(self._prepared)
        self._decide(now_ns)
        gate_due_ns = self._gates.advance(now_ns, self.condition.trial)
        gate_due_ns = min(gate_due_ns, self._next_choice_ns())
        if self._trigger:
            gate_due_ns = min(gate_due_ns, self._trigger.advance(now_ns))
        self.gate_due_ns = gate_due_ns = max(gate_due_ns, now_ns)
        self.due_ns = min(due_ns, gate_due_ns, self.ledger.advance(now_ns), self.condition.advance(now_ns))

    def take_for_vision(self, now_ns: int) -> list[ToVision]:
        """The encoder's news goes first, so that vision can place whatever follows."""
        messages, self.to_vision = self.to_vision, []
        if self._encoder and (messages or now_ns >= self._edges_ns):
            messages.insert(0, Moved(self.edges, now_ns))
            self.edges, self._edges_ns = [], now_ns + EDGES_NS
        return messages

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
                tile.verdict.rejected_for if tile.verdict else "",
                tile.length_mm,
            )
            for tile in self._tracker.tiles
        ]
        held = self._stops_unseen and self.condition.state in ("starting", "fault")
        stopped = held or self.belt.reaches(position_mm) < now_ns - S
        return Status(
            self.condition.state,
            self.condition.trial,
            self._running.model,
            list(self.condition.alarms.values()),
            self.ledger.counts,
            in_flight,
            0.0 if stopped else self.belt.speed_mm_s,
            self._spare_ms,
        )

    def _change_over(self, recipe: Recipe) -> None:
        self._prepared = None
        same_speed = Product.of(self._config, recipe).belt.speed_mm_s == self.belt.speed_mm_s
        if self._tracker.tiles and not (self._encoder or same_speed):
            self.to_vision.append(ChangeOver(BELT_NOT_EMPTY))
            return
        self.to_vision.append(ChangeOver())
        if self._config.photo_eye:  # Else a tile is of the product that vision has when it finds it.
            self._take_product(recipe)

    def _take_product(self, recipe: Recipe) -> None:
        """For every tile that trips the photo-eye from now on."""
        products, position_mm = self.products, self.belt.position(self._now_ns)
        if products.coming.is_of(recipe):
            return
        before = products.coming.belt
        products.change(recipe, position_mm)
        belt = products.coming.belt
        self._eye.top_speed_mm_s = belt.speed_mm_s
        if belt.tile_length_mm != before.tile_length_mm:
            # The camera looks for tiles of one length, and this stretch reaches it while that changes.
            view_mm = max(0, before.camera_mm - self._config.camera.mode.centring_mm(before))
            self._tracker.doubts.add(position_mm - view_mm, position_mm + products.most_mm / 2)
        if isinstance(self.belt, SteadyBelt) and belt.speed_mm_s != before.speed_mm_s:
            self.belt.set_pace(Paced(self._now_ns, position_mm, belt.speed_mm_s))
            self._tell(self.belt.pace)
            # After a fault or a stop, the belt is distrusted when it starts again. The sweep must not go on now.
            if not (self.condition.fault or self.condition.stopping):
                self._distrust_belt(lanes_too=True)

    def _forget_what_has_left(self) -> None:
        products, position_mm = self.products, self.belt.position(self._now_ns)
        self._tracker.doubts.forget_before(position_mm - products.settled_mm(products.most_mm))
        if not self.condition.fault:
            products.forget(position_mm, self._tracker.trusted_mm)

    def _take_model(self, running: Ready) -> None:
        """Neither a new threshold nor a restart of vision makes the line forget how it looked."""
        before, self._running = self._running, running
        if (before.model, before.recipe.name) != (running.model, running.recipe.name):
            self._restart_drift_watch()
            self._recurrence = Recurrence()

    def _restart_drift_watch(self) -> None:
        self._show_drift(self._drift_watch.drift, None)
        self._drift_watch = DriftWatch(self._running.recipe.signs)

    def _watch_drift(self, judged: Judged) -> None:
        if judged.verdict and self._config.limits.drift:
            before = self._drift_watch.drift
            self._drift_watch.add(judged.verdict)
            if self._drift_watch.drift != before:
                self._show_drift(before, self._drift_watch.drift)

    def _watch_places(self, judged: Judged) -> None:
        watching = self._config.limits.same_place and "same-place" not in self.condition.alarms
        if watching and judged.verdict and (detail := self._recurrence.add(judged.verdict)):
            self.raise_alarm("same-place", detail)

    def _show_drift(self, before: Drift | None, now: Drift | None) -> None:
        if now:
            self.raise_alarm(now.alarm, now.detail)
        if before:
            self.condition.clear_alarm(before.alarm, self._now_ns)

    def _vision_came(self) -> None:
        condition = self.condition
        starting, condition.proven, condition.blind_ns = condition.state == "starting", True, None
        if isinstance(self.belt, SteadyBelt):
            self._tell(self.belt.pace)
        if self._encoder:
            self.edges.append((self._encoder.edge_ns, self._encoder.edge_mm))
        elif starting:
            self._distrust_belt(lanes_too=True)  # Line-OK is about to start it.
        condition.clear_alarm("vision", self._now_ns)
        condition.update(self._now_ns)

    def _vision_went(self, reason: str) -> None:
        self._prepared = None
        if self.condition.blind_ns is None:
            self.condition.blind_ns = self._now_ns
        for tile in self._tracker.tiles:
            if not (tile.verdict or tile.state):
                tile.cause = tile.cause or "vision failed"
        self.raise_alarm("vision", reason)

    def _watch(self, now_ns: int) -> int:
        """The faults that show themselves only by silence: the encoder's, the camera's, or our own."""
        silent_ns = self._encoder.silent_ns if self._encoder else NEVER
        if self._stops_belt and self.condition.has_lapsed(now_ns):
            # Before line-OK changes again, which would restart the belt under a relay that resets itself.
            self.raise_alarm("line-ok-lapsed")
        if self.condition.fault:
            return NEVER
        since_ns = self.condition.blind_ns
        blind_ns = NEVER if since_ns is None else since_ns + round(self._config.limits.blind_s * S)
        if min(silent_ns, blind_ns) > now_ns:
            return min(silent_ns, blind_ns)
        self.raise_alarm("encoder" if silent_ns <= now_ns else "blind")
        return NEVER

    def _tile_at(self, lead_mm: float) -> TrackedTile | None:
        return next((tile for tile in reversed(self._tracker.tiles) if tile.lead_mm == lead_mm), None)

    def _take_verdict(self, judged: Judged) -> None:
        tile = self._tile_at(judged.lead_mm)
        if tile is None or tile.state or self._gates.deadline(tile) < self._now_ns:
            return
        if not tile.product.is_of(self._running.recipe) or (tile.awaited and not judged.verdict):
            tile.cause = tile.cause or CHANGEOVER
            return
        tile.judged, tile.judged_by = judged, self._running
        tile.cause = tile.cause or judged.cause
        if judged.verdict and self.belt.speed_mm_s:
            left_mm = tile.middle_mm - self.belt.position(self._now_ns)
            tile.spare_ms = self._spare_ms = min(
                (left_mm + gate.from_eye_mm) / self.belt.speed_mm_s * 1000 - gate.settings.lead_ms
                for gate in self._gates.by_name.values()
            )

    def _next_choice_ns(self) -> int:
        for tile in self._tracker.tiles:
            if not tile.state:
                return self._gates.choice_due(tile)
        return NEVER

    def _decide(self, now_ns: int) -> None:
        """Chooses the gate of each tile for which that can wait no longer."""
        for tile in self._tracker.tiles:
            if tile.state:
                continue
            if self._gates.choice_due(tile) > now_ns:
                return
            if self.condition.state in ("starting", "fault"):
                tile.cause = tile.cause or self.condition.state
            elif tile.verdict is None:
                tile.cause = tile.cause or (CHANGEOVER if tile.awaited else "late")
            tile.state = "trial" if self.condition.trial else self.condition.state
            self._gates.send(tile)
            self._count_runs(tile)

    def _count_runs(self, tile: TrackedTile) -> None:
        limits = self._config.limits
        if tile.adrift or tile.cause in ("starting", "fault", CHANGEOVER, SET_UP):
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

    def _resume(self, now_ns: int) -> None:
        self._gates.stand_down(now_ns)
        self.ledger.clear_belt(now_ns, LIFTED_OFF)
        self.to_vision.append(Emptied())
        self._uninspected_run = self._eye_changes = 0
        if self.condition.blind_ns is not None:
            self.condition.proven, self.condition.blind_ns = False, now_ns
        self._distrust_belt(lanes_too=False)

    def _lose_belt(self) -> None:
        """Line-OK has stopped. Until the belt could lag by a gate's reach, its position still holds."""
        if self._stops_unseen:
            lag_ns = round(sqrt(2 * LATEST_OPENING * self.products.least_mm / HARDEST_BRAKING_MM_S2) * S)
            followed_mm = self.belt.position(self.condition.lets_go_ns + lag_ns)
            self.ledger.followed_mm = min(self.ledger.followed_mm, followed_mm)

    def _distrust_belt(self, lanes_too: bool) -> None:
        """Tiles may have been moved by hand; and without an encoder, the belt may have been standing."""
        position_mm = self.belt.position(self._now_ns)
        until_mm = position_mm + (0.0 if self._encoder else self.belt.speed_mm_s * self._config.belt.run_up_s)
        if self._stops_unseen and not self.condition.proven:
            until_mm = inf  # It stands until line-OK starts it.
        self.ledger.followed_mm = inf
        self._gates.start_over(self._now_ns)
        self._tracker.distrust(position_mm, until_mm)
        if lanes_too and until_mm < inf:
            self._gates.excuse_lanes(until_mm)
        if self._encoder:
            self._encoder.silent_ns = NEVER

    def _switch(self, output: str, on: bool) -> None:
        self.switches.append((output, on))

    def _tell(self, message: ToVision) -> None:
        if self.condition.blind_ns is None:
            self.to_vision.append(message)
            if isinstance(message, Entered):
                tile = self._tracker.tiles[-1]
                tile.awaited = not tile.product.is_of(self._running.recipe)
                if self._trigger:
                    self._trigger.want(tile.lead_mm + tile.product.belt.camera_mm)
        elif isinstance(message, Entered):
            self._tracker.tiles[-1].cause = "vision failed" if self.condition.proven else "starting"

    def _note_action(self, name: str, now_ns: int, who: str = "", detail: str = "") -> None:
        self._now_ns = now_ns
        self.records.append(EventRecord(at_ns=now_ns, kind="action", name=name, detail=detail, who=who))
