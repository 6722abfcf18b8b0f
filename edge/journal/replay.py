"""Runs a recorded stretch through a model and the line's own routing, and compares the decisions."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import msgspec

from edge.journal.reader import Reader
from edge.journal.rejudge import CannotJudge, Rejudge
from edge.journal.rows import RecordedTile
from edge.line.routing import Routing, choose_gate
from edge.model.model import Model
from edge.terms.rules import Rules
from edge.terms.verdict import verdict_word


class Sorting(msgspec.Struct, frozen=True):
    verdict: str
    label: str
    score: float | None
    gate: str
    grade: str = ""

    @property
    def words(self) -> str:
        return (
            f"{self.verdict}, "
            + (f"grade {self.grade}, " if self.grade else "")
            + (f"gate {self.gate}" if self.gate else "straight on")
        )


class ChangedTile(msgspec.Struct, frozen=True):
    id: int
    at_ms: int
    picture: str | None
    was: Sorting
    now: Sorting


class Replay(msgspec.Struct):
    tiles: int = 0
    from_pictures: int = 0
    from_features: int = 0
    not_judged: Counter[str] = msgspec.field(default_factory=Counter)
    """By reason."""
    good_not_judged: int = 0
    changed: Counter[str] = msgspec.field(default_factory=Counter)
    """Tiles with another verdict, grade or gate, by kind of change."""
    relabelled: int = 0
    """Tiles with another class, but the same verdict and gate."""
    largest_score_change: float = 0.0
    changes: list[ChangedTile] = []
    """The first few of `changed`."""


def replay(
    reader: Reader,
    tiles: Iterable[RecordedTile],
    other: Model | None,
    most_changes: int,
    rules: Rules | None = None,
) -> Replay:
    rejudge = Rejudge(reader, other, rules)
    routing_of = cache(lambda *ids: msgspec.json.decode(reader.routing(*ids), type=Routing | None))
    result = Replay()
    for tile in tiles:
        result.tiles += 1
        try:
            if not (routing := routing_of(tile.run, tile.routing)):
                raise CannotJudge("the routing rules of its run are not recorded")
            verdict, from_picture = rejudge(tile)
        except CannotJudge as why:
            result.not_judged[str(why)] += 1
            result.good_not_judged += tile.verdict == "good"
            continue
        result.from_pictures += from_picture
        result.from_features += not from_picture
        was = Sorting(tile.verdict, tile.label, tile.score, tile.gate, tile.grade)
        # Where a fault chose the gate, it would have done so under any verdict.
        gate = tile.gate if tile.cause else choose_gate(routing, verdict)
        now = Sorting(verdict_word(verdict), verdict.label, verdict.score, gate, verdict.grade)
        if tile.score is not None:
            result.largest_score_change = max(result.largest_score_change, abs(verdict.score - tile.score))
        if was.words == now.words:
            result.relabelled += was.label != now.label
            continue
        result.changed[f"{was.words} -> {now.words}"] += 1
        if len(result.changes) < most_changes:
            picture = reader.picture(tile)
            result.changes.append(
                ChangedTile(tile.id, tile.at_ms, str(picture) if picture else None, was, now)
            )
    return result
