"""Review: an operator confirms or corrects verdicts, the most doubtful first."""

from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from edge.console.console import Console
from edge.console.pages.sensitivity import logit
from edge.console.pages.tile import describe, find
from edge.console.web import Id, change, page
from edge.daemon.control import LabelTile
from edge.files.tables import spelling_key
from edge.journal import browse
from edge.journal.rows import RecordedTile
from edge.terms.defects import MOST_DEFECTS, Marking
from edge.terms.errors import TilegateError

LATEST_PICTURES = 3000
LONGEST_NEW_CLASS = 40


class Queue(msgspec.Struct):
    skip: Annotated[int, Meta(ge=0, le=LATEST_PICTURES)] = 0
    last: Id | None = None
    """The tile that was reviewed just before, to go back to."""


class Label(msgspec.Struct):
    tile: Id
    label: Annotated[str, Meta(max_length=255)]
    marks: Annotated[tuple[Marking, ...], Meta(max_length=MOST_DEFECTS)] = ()


def show(console: Console, query: Queue) -> dict[str, Any]:
    status = console.status
    with console.journal() as reader:
        waiting = browse.unreviewed(reader, status.recipe, LATEST_PICTURES)
        done = console.reviews(reader, [])
        waiting = sorted(
            (tile for tile in waiting if tile.id not in done),
            key=lambda tile: certainty(tile, status.threshold),
        )
        tile = next(islice(filter(reader.picture, waiting), query.skip, None), None)
        return {"query": query, "waiting": len(waiting)} | (
            describe(console, reader, tile) if tile else {"tile": None}
        )


def certainty(tile: RecordedTile, threshold: float) -> float:
    """How far the score is from the threshold; 0 where another check or the shadow model said otherwise."""
    margin = logit(tile.score or 0) - logit(threshold if tile.threshold is None else tile.threshold)
    overruled = tile.verdict == "unknown" and margin < 0
    disputed = tile.shadow_verdict and (tile.shadow_verdict == "good") != (tile.verdict == "good")
    return 0 if overruled or disputed else abs(margin)


def label(console: Console, form: Label, who: str) -> None:
    with console.journal() as reader:
        tile = find(reader, form.tile)
        if not (tile.features and reader.picture(tile)):
            raise TilegateError("There is no picture of this tile to learn from. Review another.")
        manifest = console.evidence.manifest(tile.model)
        known = [*console.reviewed_labels(reader, tile.recipe), *(manifest.classes if manifest else ())]
    typed = form.label.strip()
    name = {spelling_key(name): name for name in known}.get(spelling_key(typed), typed)
    if name not in known and (
        len(name) > LONGEST_NEW_CLASS or not name.isprintable() or form.label.isspace()
    ):
        raise TilegateError(f"Give the class a name of 1 to {LONGEST_NEW_CLASS} printable characters.")
    marks = () if not name or (manifest and name in manifest.pass_classes) else _of_class(form.marks, name)
    console.ask(LabelTile(tile=tile.id, label=name, who=who, marks=marks))
    console.note_review(tile.id, browse.Review(name, who, tile.recipe, marks))


def _of_class(marks: tuple[Marking, ...], name: str) -> tuple[Marking, ...]:
    """A mark with no kind takes the tile's class. If none then has it, the model has misnamed the surest."""
    kinds = [mark.kind or name for mark in marks]
    if kinds and name not in kinds:
        kinds[0] = name
    return tuple(Marking(kind, mark.box) for kind, mark in zip(kinds, marks, strict=True))


ROUTES = [page("/review", "review.html", show, Queue), change("/review", label, Label)]
