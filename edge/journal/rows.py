"""The journal's columns. Storing, reading, counting and exporting all take them from here."""

import struct
from array import array
from typing import NamedTuple

import msgspec

from edge.terms.defects import Defect
from edge.terms.records import TileRecord
from edge.terms.rules import id_of
from edge.terms.verdict import rejected_for, verdict_word


class RecordedTile(NamedTuple):
    """A new column goes last, here and so in the export, and needs a step in `schema`."""

    id: int
    run: int
    number: int
    at_ms: int
    verdict: str
    label: str
    score: float | None
    reason: str
    cause: str
    state: str
    gate: str
    fate: str
    model: str
    ms: float | None
    spare_ms: float | None
    picture: str
    recipe: str
    threshold: float | None
    shadow_model: str
    shadow_verdict: str
    shadow_label: str
    shadow_score: float | None
    lot: str
    shade_difference: float | None
    shade_l: float | None
    shade_a: float | None
    shade_b: float | None
    features: bytes
    rejected_for: str
    grade: str
    width_mm: float | None
    length_mm: float | None
    squareness_mm: float | None
    mm_per_px: float | None
    rules: str
    accounted: int
    defects: str
    """JSON, or empty."""
    routing: str
    """The id of its recipe's lanes in the table of rules. Empty if they were the run's."""

    @classmethod
    def of(cls, row: int, run: int, at_ms: int, tile: TileRecord) -> "RecordedTile":
        verdict, shadow = tile.verdict, tile.shadow
        values = verdict.features if verdict else ()
        shade_l, shade_a, shade_b = (verdict and verdict.colour) or (None, None, None)
        size = verdict.size if verdict else None
        return cls(
            id=row,
            run=run,
            number=tile.number,
            at_ms=at_ms,
            verdict=verdict_word(verdict),
            label=verdict.label if verdict else "",
            score=verdict.score if verdict else None,
            reason=verdict.reason if verdict else "",
            cause=tile.cause,
            state=tile.state,
            gate=tile.gate,
            fate=tile.fate,
            model=tile.model,
            ms=verdict.ms if verdict else None,
            spare_ms=tile.spare_ms,
            picture=tile.picture,
            recipe=tile.recipe,
            threshold=tile.threshold,
            shadow_model=tile.shadow_model if shadow else "",
            shadow_verdict=verdict_word(shadow) if shadow else "",
            shadow_label=shadow.label if shadow else "",
            shadow_score=shadow.score if shadow else None,
            lot=verdict.lot if verdict else "",
            shade_difference=verdict.shade_difference if verdict else None,
            shade_l=shade_l,
            shade_a=shade_a,
            shade_b=shade_b,
            # `array` turns a value too large for float32 into infinity, where `struct` would raise.
            features=struct.pack(f"<{len(values)}f", *array("f", values)),
            rejected_for=rejected_for(verdict),
            grade=verdict.grade if verdict else "",
            width_mm=size.width_mm if size else None,
            length_mm=size.length_mm if size else None,
            squareness_mm=size.squareness_mm if size else None,
            mm_per_px=verdict.mm_per_px if verdict else None,
            rules=verdict.rules if verdict else "",
            accounted=int(bool(verdict and verdict.accounted)),
            defects=msgspec.json.encode(verdict.defects).decode() if verdict and verdict.defects else "",
            routing=tile.routing and id_of(tile.routing),
        )

    @property
    def found(self) -> tuple[Defect, ...]:
        return msgspec.json.decode(self.defects, type=tuple[Defect, ...]) if self.defects else ()

    @property
    def values(self) -> tuple[float, ...]:
        return struct.unpack(f"<{len(self.features) // 4}f", self.features)


class Outcome(NamedTuple):
    """The columns of a tile by which the roll-ups count it."""

    verdict: str
    label: str
    cause: str
    state: str
    gate: str
    fate: str
    model: str
    recipe: str
    shadow_model: str
    shadow_verdict: str
    lot: str
    rejected_for: str
    grade: str


class Event(NamedTuple):
    id: int
    run: int
    at_ms: int
    kind: str
    name: str
    detail: str
    who: str


OUTCOME = ", ".join(Outcome._fields)
