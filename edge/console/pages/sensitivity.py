"""Sensitivity: what another threshold would have done to the latest tiles, before it is applied."""

import math
from collections import Counter
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from edge.console.console import Console
from edge.console.web import change, page
from edge.journal import browse
from edge.journal.rows import RecordedTile
from edge.journal.yields import Yield
from edge.terms.changes import SetThreshold

LATEST_TILES = 2000
SHOWN_TILES = 6
END = 7.0
"""The slider runs in log odds, from about 0.001 to 0.999, since most scores lie near 0 or 1."""
BARS = 56


class Slider(msgspec.Struct):
    odds: Annotated[float, Meta(ge=-END, le=END)] | None = None
    outdated: bool = False
    """The page has loaded itself again, since the line was changed elsewhere."""


class Threshold(msgspec.Struct):
    recipe: str
    model: str
    replaces: float
    threshold: Annotated[float, Meta(gt=0, lt=1)] | None = None


def logit(score: float) -> float:
    score = min(max(score, 1e-9), 1 - 1e-9)
    return math.log(score / (1 - score))


def show(console: Console, query: Slider) -> dict[str, Any]:
    status = console.status
    tried = status.threshold if query.odds is None else round(1 / (1 + math.exp(-query.odds)), 4)
    with console.journal() as reader:
        tiles = browse.latest_judged(reader, status.recipe, status.model, LATEST_TILES)
        reviews = console.reviews(reader, [tile.id for tile in tiles])
        now, then = (_rejected(console, tiles, threshold) for threshold in (status.threshold, tried))
        changed = [tile for tile in tiles if (tile.id in now) != (tile.id in then)]
        changed.sort(key=lambda tile: abs(logit(tile.score or 0) - logit(tried)))
        pictured = list(islice(filter(reader.has_picture, changed), SHOWN_TILES))
    manifest = console.evidence.manifest(status.model)
    labels = {tile.id: reviews[tile.id].label for tile in tiles if manifest and tile.id in reviews}
    good = {tile for tile, label in labels.items() if manifest and label in manifest.pass_classes}
    bad = {tile for tile, label in labels.items() if label} - good
    bars = Counter((min(BARS - 1, int(_along(tile.score or 0) * BARS)), tile.id in then) for tile in tiles)
    tallest = math.log1p(max(bars.values(), default=1))
    return {
        "status": status,
        "outdated": query.outdated,
        "tried": tried,
        "along": _along,
        "odds": round(END * (2 * _along(tried) - 1), 2),
        "tiles": len(tiles),
        "all_pass": manifest and manifest.all_pass,
        "yields": [Yield(len(tiles), len(tiles) - len(rejected)).good_share for rejected in (now, then)],
        "now": now,
        "then": then,
        "good": good,
        "bad": bad,
        "pictured": pictured,
        "other_rejects": sum(tile.id in then and (tile.score or 0) < tried for tile in tiles),
        # The tallest first, so that where passes and rejects share a bar both show.
        "bars": [
            (bar / BARS, out, math.log1p(count) / tallest, count) for (bar, out), count in bars.most_common()
        ],
        "bar_width": 1 / BARS,
        "end": END,
    }


def apply(console: Console, form: Threshold, who: str) -> None:
    console.change(SetThreshold(**msgspec.structs.asdict(form), who=who))


def _rejected(console: Console, tiles: list[RecordedTile], threshold: float) -> set[int]:
    return {
        tile.id
        for tile in tiles
        if ((tile.score or 0) >= threshold and not (tile.verdict == "good" and tile.defects))
        or tile.verdict == "unknown"
        or (tile.verdict == "reject" and console.evidence.never_passes(tile.model, tile.values))
    }


def _along(score: float) -> float:
    """A score's place on the slider, from 0 to 1."""
    return min(1, max(0, (logit(score) + END) / (2 * END)))


ROUTES = [
    page("/sensitivity", "sensitivity.html", show, Slider),
    page("/part/sensitivity", "sensitivity_part.html", show, Slider),
    change("/sensitivity", apply, Threshold),
]
