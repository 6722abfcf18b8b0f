"""Holds where each tile went against the manual's rules, and against the controller's record of it.

It uses none of the controller's code, so that a mistake there is not made here too.
"""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from edge.config import Config
from edge.config.line import GateSettings
from edge.sim.belt import Batch, BeltTile
from edge.terms.records import TileRecord
from edge.terms.verdict import Verdict


class Summary(msgspec.Struct):
    tiles: int = 0
    diverted: int = 0
    """By any gate for any reason, or lifted off a stopped belt."""
    uninspected: int = 0
    misrouted: int = 0
    """Went elsewhere than the rules say."""
    passed_unproven: int = 0
    """Went the way of good tiles without a timely good verdict on its own picture."""
    misrecorded: int = 0
    """The controller recorded another fate than it had, or none."""
    misjudged: int = 0
    """Was sorted by the verdict of another product's recipe."""
    lifted_off: int = 0
    belt_s: float = 0.0
    """Virtual time."""
    rejected_for: dict[str, int] = {}
    injected: dict[str, int] = {}
    alarms: dict[str, int] = {}
    lots: dict[str, int] = {}
    grades: dict[str, int] = {}
    drifts: list[str] = []
    """Each drift alarm in words, after how the line stood then."""


class Ruling(NamedTuple):
    inspected: bool
    diverted: bool


class Referee:
    def __init__(self, config: Config) -> None:
        self.summary = Summary()
        self._wired = self._gates = config.gates
        self._good_lanes = {gate.name for gate in config.gates if gate.takes == "passes"}
        if not self._first(takes="passes"):
            self._good_lanes.add("")
        self._late_mm = min(gate.distance_mm for gate in config.gates) - config.belt.tile_length_mm / 2
        # A gate's lead time and the encoder's step blur the deadline. Within that, either answer is right.
        self._lead_s = max(gate.lead_ms for gate in config.gates) / 1000
        self._step_mm = config.encoder.mm_per_edge if config.encoder else 1.0
        self._top_mm_s = 0.0
        # Each by the time at which it tripped the photo-eye, until the other comes.
        self._records: dict[int, TileRecord] = {}
        self._tiles: dict[int, BeltTile] = {}

    def rule(self, tile: BeltTile) -> Ruling:
        """Call it as the tile leaves the line."""
        verdict = tile.verdict if tile.judged_mm < self._late_mm else None
        own_recipe = tile.judged_as == tile.batch.recipe
        self._gates = _lanes(self._wired, tile.batch)
        self._top_mm_s = max(self._top_mm_s, tile.batch.speed_mm_s)
        ruling = Ruling(inspected=verdict is not None, diverted=tile.lifted or bool(tile.lane))
        summary = self.summary
        summary.tiles += 1
        summary.diverted += ruling.diverted
        summary.uninspected += not ruling.inspected
        summary.lifted_off += tile.lifted
        if verdict and verdict.lot:
            summary.lots[verdict.lot] = summary.lots.get(verdict.lot, 0) + 1
        if verdict and verdict.grade:
            summary.grades[verdict.grade] = summary.grades.get(verdict.grade, 0) + 1
        if kind := verdict.rejected_for if verdict else "not-inspected":
            summary.rejected_for[kind] = summary.rejected_for.get(kind, 0) + 1
        if not tile.lifted:
            unseen = self._lane_for(None, False)
            allowed = {self._lane_for(verdict, tile.passing_class) if own_recipe else unseen}
            if (
                tile.judged_mm >= self._late_mm - self._top_mm_s * self._lead_s - self._step_mm
                or tile.disturbed
            ):
                allowed.add(unseen)
            if tile.disturbed and "" not in self._good_lanes:
                allowed.add("")  # Where rejects end up when no gate works.
            summary.misjudged += bool(verdict) and not own_recipe and tile.lane not in allowed
            summary.misrouted += tile.lane not in allowed
            good = verdict is not None and not verdict.reject and tile.passing_class
            summary.passed_unproven += tile.lane in self._good_lanes and not good
        self._tiles[tile.tripped_ns] = tile
        self._audit(tile.tripped_ns)
        return ruling

    def read(self, record: TileRecord) -> None:
        self._records[record.at_ns] = record
        self._audit(record.at_ns)

    def close(self) -> None:
        """A tile may go unrecorded only if no working controller and photo-eye saw it through."""
        self.summary.misrecorded += sum(not (tile.lifted or tile.disturbed) for tile in self._tiles.values())

    def _audit(self, tripped_ns: int) -> None:
        if tripped_ns in self._records and tripped_ns in self._tiles:
            record, tile = self._records.pop(tripped_ns), self._tiles.pop(tripped_ns)
            self.summary.misrecorded += not self._is_true(record, tile)

    def _is_true(self, record: TileRecord, tile: BeltTile) -> bool:
        lane = "" if record.state == "trial" else record.gate
        if record.fate in ("passed", "diverted"):
            return tile.lane == lane and (lane in self._good_lanes) == (record.fate == "passed")
        if record.fate == "lifted off":
            return tile.lifted
        # The others say that its lane is not known, for which something must have gone wrong.
        return tile.disturbed or (record.fate != "left on belt" and (tile.lifted or tile.lane != lane))

    def _lane_for(self, verdict: Verdict | None, passing_class: bool) -> str:
        """The manual's list, from its top."""
        if verdict is None:
            return self._first("rejects", rejected_for="not-inspected") or self._first("rejects")
        if verdict.unknown:
            by_lot = self._first("rejects", lots=verdict.lot) if verdict.lot else ""
            return (
                by_lot or self._first("rejects", rejected_for=verdict.rejected_for) or self._first("rejects")
            )
        for gate in self._gates:
            if gate.scores and gate.scores[0] <= verdict.score <= gate.scores[1]:
                return gate.name
        # By the class, not by `reject`, so that a label on the wrong side shows.
        takes = "passes" if passing_class else "rejects"
        return (
            self._first(takes, grades=verdict.grade, classes=verdict.label, lots=verdict.lot)
            or self._first(takes, grades=verdict.grade, classes=verdict.label)
            or self._first(takes, grades=verdict.grade, lots=verdict.lot)
            or self._first(takes, grades=verdict.grade)
            or self._first(takes, classes=verdict.label, lots=verdict.lot)
            or self._first(takes, classes=verdict.label)
            or self._first(takes, lots=verdict.lot)
            or self._first(takes, rejected_for=verdict.rejected_for)
            or self._first(takes)
        )

    def _first(self, takes: str, **named: str) -> str:
        """The gate that names just these, and nothing in its other lists."""
        return next((gate.name for gate in self._gates if gate.takes == takes and _names(gate, named)), "")


def _lanes(gates: tuple[GateSettings, ...], batch: Batch) -> tuple[GateSettings, ...]:
    """The gates as the batch's recipe assigns them."""
    for lane in batch.product.lanes:
        lists = {"grades": lane.grades, "classes": lane.classes, "lots": lane.lots}
        own = [replace(gate, **lists) for gate in gates if gate.name == lane.gate and any(lists.values())]
        gates = (*(gate for gate in gates if gate.name != lane.gate), *own)
    return gates


def _names(gate: GateSettings, named: dict[str, str]) -> bool:
    lists = {
        "grades": gate.grades,
        "classes": gate.classes,
        "lots": gate.lots,
        "rejected_for": gate.rejected_for,
    }
    return all(named[key] in listed if key in named else not listed for key, listed in lists.items())
