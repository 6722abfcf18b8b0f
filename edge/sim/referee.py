"""Holds each tile's fate on the virtual belt against the rules. It never looks at the controller."""

from typing import NamedTuple

import msgspec

from edge.config import Config
from edge.line.routing import Rules, choose_gate
from edge.sim.belt import BeltTile


class Summary(msgspec.Struct):
    tiles: int = 0
    diverted: int = 0
    """By any gate for any reason, or lifted off a stopped belt."""
    uninspected: int = 0
    misrouted: int = 0
    """Went elsewhere than the rules say."""
    passed_unproven: int = 0
    """Went the way of good tiles without a timely good verdict on its own picture."""
    lifted_off: int = 0
    belt_s: float = 0.0
    """Virtual time."""
    injected: dict[str, int] = {}
    alarms: dict[str, int] = {}
    lots: dict[str, int] = {}
    drifts: list[str] = []
    """Each drift alarm in words, after how the line stood then."""


class Ruling(NamedTuple):
    inspected: bool
    diverted: bool


class Referee:
    def __init__(self, config: Config) -> None:
        self.summary = Summary()
        self._rules = Rules.of(config.gates)
        self._good_lanes = self._rules.good_lanes
        self._late_mm = config.first_gate_mm
        # A gate's lead time and the encoder's step blur the deadline. Within that, either answer is right.
        lead_mm = config.belt.speed_mm_s * max(gate.lead_ms for gate in config.gates) / 1000
        self._timely_mm = self._late_mm - lead_mm - (config.encoder.mm_per_edge if config.encoder else 1.0)

    def rule(self, tile: BeltTile) -> Ruling:
        verdict = tile.verdict if tile.judged_mm < self._late_mm else None
        ruling = Ruling(inspected=verdict is not None, diverted=tile.lifted or bool(tile.lane))
        summary = self.summary
        summary.tiles += 1
        summary.diverted += ruling.diverted
        summary.uninspected += not ruling.inspected
        summary.lifted_off += tile.lifted
        if verdict and verdict.lot:
            summary.lots[verdict.lot] = summary.lots.get(verdict.lot, 0) + 1
        if not tile.lifted:
            allowed = {choose_gate(self._rules, verdict)}
            if tile.judged_mm >= self._timely_mm or tile.garbled:
                allowed.add(choose_gate(self._rules, None))
            summary.misrouted += tile.lane not in allowed
            summary.passed_unproven += tile.lane in self._good_lanes and (verdict is None or verdict.reject)
        return ruling
