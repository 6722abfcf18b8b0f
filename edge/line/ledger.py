"""Settles what became of each tile, and counts it. It claims no fate that pins and sensors do not show."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from msgspec.structs import replace

from edge.line.belt import Belt
from edge.line.gates import Gates
from edge.line.tile import TrackedTile
from edge.line.tracker import Tracker
from edge.terms.records import Record, TileRecord
from edge.terms.status import Counts
from edge.terms.units import NEVER
from edge.terms.verdict import rejected_for

if TYPE_CHECKING:
    from edge.config import Config

LIFTED_OFF, LEFT_ON_BELT = "lifted off", "left on belt"
MOST_UNSETTLED = 500
"""On a belt that runs on through a fault and cannot be followed, older tiles are given up as `unconfirmed`."""


class Ledger:
    def __init__(
        self,
        config: Config,
        belt: Belt,
        tracker: Tracker,
        gates: Gates,
        record: Callable[[Record], None],
        state: Callable[[], str],
    ) -> None:
        """`state` gives the line's, for a tile whose gate was never chosen."""
        self.followed_mm = inf
        """Past this position the belt may not be where we think, unless a tile shows that it is."""
        self._belt, self._tracker, self._gates = belt, tracker, gates
        self._record, self._state = record, state
        self._counts = Counts()
        self._steady = not config.encoder
        self._last_gate_mm = max(gate.from_eye_mm for gate in gates.by_name.values())

    @property
    def counts(self) -> Counts:
        return replace(self._counts, rejected_for=self._counts.rejected_for.copy())

    @property
    def settled(self) -> int:
        return self._counts.tiles

    def advance(self, now_ns: int) -> int:
        """Records each tile that no gate or sensor has any more to do with. Returns when the next will be."""
        tiles = self._tracker.tiles
        while tiles:
            end_mm = self._latest_mm(tiles[0]) + self._tracker.products.settled_mm(tiles[0].length_mm)
            due_ns = NEVER if end_mm > self._sure_mm else self._belt.reaches(end_mm)
            if due_ns > now_ns and len(tiles) <= MOST_UNSETTLED:
                return due_ns
            self._settle(tiles.popleft(), self._belt.position(now_ns), "unconfirmed")
        return NEVER

    def clear_belt(self, now_ns: int, fate: str) -> None:
        """Gives `fate` to each tile that is not known to have reached its lane."""
        while self._tracker.tiles:
            self._settle(self._tracker.tiles.popleft(), self._belt.position(now_ns), fate)

    @property
    def _sure_mm(self) -> float:
        return max(self.followed_mm, self._tracker.moved_mm) if self._steady else self.followed_mm

    def _latest_mm(self, tile: TrackedTile) -> float:
        return max(tile.lead_mm, self._tracker.trusted_mm)

    def _fate(self, tile: TrackedTile, position_mm: float, otherwise: str) -> str:
        lane = "" if tile.state == "trial" else tile.gate
        arrived = "passed" if lane in self._gates.good_lanes else "diverted"
        middle_mm = self._latest_mm(tile) + tile.middle_mm - tile.lead_mm
        travel_mm = min(position_mm, self._sure_mm) - middle_mm
        gate = self._gates.by_name.get(lane)
        if not tile.state or travel_mm < (
            gate.from_eye_mm if gate else self._last_gate_mm + tile.length_mm / 2
        ):
            return otherwise
        if tile.confirmed:
            return arrived
        others = (other for other in self._gates.by_name.values() if other is not gate)
        if tile.mishap or any(tile.middle_mm >= other.stuck_from_mm for other in others):
            return tile.mishap or "missed"
        if gate is None or (tile.adrift and gate.sweeps):
            return arrived
        if tile.fired and gate.settings.confirm_pin is None:
            return arrived
        return "unconfirmed" if tile.fired and otherwise == LEFT_ON_BELT else otherwise

    def _settle(self, tile: TrackedTile, position_mm: float, otherwise: str) -> None:
        fate = self._fate(tile, position_mm, otherwise)
        judged, shadowed, by = tile.judged, tile.shadowed, tile.judged_by
        self._record(
            TileRecord(
                number=tile.number,
                at_ns=tile.at_ns,
                verdict=tile.verdict,
                gate=tile.gate,
                fate=fate,
                state=tile.state or self._state(),
                cause=tile.cause or ("" if tile.state else fate),
                model=by.model if by else "",
                picture=(judged.picture if judged else "") or (shadowed.picture if shadowed else ""),
                spare_ms=tile.spare_ms,
                recipe=tile.product.name,
                threshold=by.recipe.threshold if by else None,
                routing=tile.product.lanes,
                shadow=shadowed.verdict if shadowed else None,
                shadow_model=shadowed.model if shadowed else "",
            )
        )
        counts = self._counts
        counts.tiles += 1
        counts.passed += fate == "passed"
        counts.diverted += fate != "passed"
        counts.uninspected += tile.verdict is None
        if kind := rejected_for(tile.verdict):
            counts.rejected_for[kind] = counts.rejected_for.get(kind, 0) + 1
