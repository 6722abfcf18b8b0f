"""History: the tiles of a shift, a day, a week or a month; its report; and the log of who changed what."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.console import words
from edge.console.console import Console
from edge.console.report import write_report
from edge.console.shifts import DAYS, STEP_MINUTES, Span, now_ms, steps_ms, unix_ms
from edge.console.web import Id, UnixMs, page, parameters
from edge.journal import browse
from edge.journal.format_2 import GRID
from edge.journal.reader import Stretch
from edge.journal.rows import Outcome
from edge.journal.yields import Yield, count_by, narrowed
from edge.terms.errors import TilegateError
from edge.terms.messages import SET_UP
from edge.terms.verdict import FOR_DEFECTS, KIND_WORDS, NO_CLASS, RejectKind

ROWS = 25
SHOWN_CLASSES = 6
LATEST = 2**62


class Query(msgspec.Struct):
    span: Span = "shift"
    at: UnixMs | None = None
    """A moment in the stretch. Left out, now."""
    day: date | None = None
    """Moves `at` to this day."""
    verdict: Literal["", "good", "reject", "unknown", "uninspected"] = ""
    label: str = ""
    recipe: str = ""
    rejected_for: RejectKind | Literal[""] = ""
    grade: str = ""
    before_ms: Id = LATEST
    before_id: Id = LATEST

    @property
    def only(self) -> browse.Filter:
        return browse.Filter(self.verdict, self.label, self.recipe, self.rejected_for, self.grade)


class Rejects(NamedTuple):
    words: str
    tiles: int
    kind: str
    label: str = ""


class Log(msgspec.Struct):
    kind: str = "action"
    before: Id = LATEST


def show(console: Console, query: Query) -> dict[str, Any]:
    stretch, only = _stretch(console, query), query.only
    with console.journal() as reader:
        outcomes = reader.counts(stretch)
        steps = browse.trend(reader, steps_ms(stretch, STEP_MINUTES[query.span]), only)
        matches, before = sum(step.matching for step in steps), (query.before_ms, query.before_id)
        tiles = browse.list_tiles(reader, stretch, only, before, ROWS + 1) if matches else []
        pictured = {tile.id for tile in tiles if reader.has_picture(tile)}
        reviews = console.reviews(reader, [tile.id for tile in tiles])
        places, loss = reader.places(stretch, only.recipe), browse.last_loss(reader, stretch)
    counts = narrowed(outcomes, recipe=only.recipe)
    at_ms, latest = _moment_in(stretch, query.span), console.stretch(query.span)
    kept = {"span": query.span, "at": now_ms() if stretch == latest else at_ms} | only._asdict()
    return {
        "query": query,
        "stretch": stretch,
        "at_ms": at_ms,
        "is_latest": stretch == latest,
        "loss": loss,
        "link": lambda **changes: (
            "?" + urlencode({key: value for key, value in (kept | changes).items() if value})
        ),
        "later_ms": unix_ms(
            datetime.fromtimestamp(stretch.until_ms / 1000) + timedelta(DAYS.get(query.span, 1) - 1)
        ),
        "is_past": stretch.until_ms < latest.until_ms,
        "labels": _options({outcome.label for outcome in outcomes} - {NO_CLASS} | {only.label}),
        "recipes": _options({outcome.recipe for outcome in outcomes} | {only.recipe}),
        "kinds": KIND_WORDS,
        "verdicts": count_by(counts, "verdict"),
        "good_share": Yield.of(counts).good_share,
        "rejects": _rejects(counts),
        "matches": matches,
        "counted_recipes": sorted(count_by(counts, "recipe")),
        "steps": steps,
        "grades": count_by(counts, "grade").most_common(),
        "grade_options": _options({outcome.grade for outcome in outcomes} | {only.grade}),
        "places": sorted(places.items(), key=lambda item: -item[1].total()),
        "grid": GRID,
        "tiles": tiles[:ROWS],
        "more": len(tiles) > ROWS,
        "pictured": pictured,
        "reviews": reviews,
    }


def report(request: Request) -> Response:
    console: Console = request.app.state.console
    query = parameters(request, Query)
    stretch = _stretch(console, query)
    with console.journal() as reader:
        step_minutes = 60 if query.span in ("shift", "day") else 1440
        content = write_report(reader, stretch, query.only, console.name, step_minutes)
    name = f"tilegate-{query.span}-{datetime.fromtimestamp(stretch.since_ms / 1000):%Y-%m-%d-%H%M}.csv"
    return Response(
        content, media_type="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"}
    )


def log(console: Console, query: Log) -> dict[str, Any]:
    kind = "" if query.kind == "all" else query.kind
    with console.journal() as reader:
        events = browse.latest_events(reader, kind, query.before, ROWS + 1)
    return {"kind": kind, "events": events[:ROWS], "more": len(events) > ROWS}


def _rejects(counts: Counter[Outcome]) -> list[Rejects]:
    """Between them, every tile that is not good. The most frequent come first, and the rest of the classes last."""
    unjudged = narrowed(counts, cause=SET_UP)
    rows, others = [Rejects("no model yet", unjudged.total(), "not-inspected")], []
    for kind, tiles in count_by(counts - unjudged, "rejected_for").items():
        if kind not in FOR_DEFECTS:
            rows.append(Rejects(words.kind(kind), tiles, kind))
            continue
        by = ", by a rule" if kind == "rule" else ""
        shown = count_by(narrowed(counts, rejected_for=kind), "label").most_common(SHOWN_CLASSES)
        rows += [Rejects(words.what(kind, label) + by, count, kind, label) for label, count in shown]
        others.append(Rejects(f"others{by}", tiles - sum(count for _, count in shown), kind))
    return [row for row in (*sorted(rows, key=lambda row: -row.tiles), *others) if row.tiles]


def _options(names: set[str]) -> list[str]:
    return sorted(names - {""})


def _moment_in(stretch: Stretch, span: Span) -> int:
    """On the date that the stretch goes by: that on which a shift begins, or the last of several days."""
    if span == "shift":
        return stretch.since_ms
    return unix_ms(datetime.combine(datetime.fromtimestamp((stretch.until_ms - 1) / 1000), time(12)))


def _stretch(console: Console, query: Query) -> Stretch:
    stretch = console.stretch(query.span, query.at)
    if not query.day:
        return stretch
    if not 1971 <= query.day.year <= 2200:
        raise TilegateError(f"There can be no tiles in the year {query.day.year}. Correct the date.")
    clock = datetime.fromtimestamp(_moment_in(stretch, query.span) / 1000).time()
    moment, now = datetime.combine(query.day, clock if query.at else time(12)), datetime.now()
    # Today's later shifts have no tiles yet.
    return console.stretch(query.span, unix_ms(min(moment, now) if query.day == now.date() else moment))


ROUTES = [
    page("/history", "history.html", show, Query),
    page("/log", "log.html", log, Log),
    Route("/report", report),
]
