"""History: the tiles of a shift, a day, a week or a month; its report; and the log of who changed what."""

from datetime import date, datetime, time, timedelta
from typing import Any, Literal
from urllib.parse import urlencode

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.console.console import Console
from edge.console.report import write_report
from edge.console.shifts import DAYS, STEP_MINUTES, Span, steps_ms, unix_ms
from edge.console.web import Id, UnixMs, page, parameters
from edge.journal import browse
from edge.journal.format_2 import GRID
from edge.journal.reader import Stretch
from edge.journal.yields import Yield, count_by, narrowed
from edge.terms.errors import TilegateError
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


class Log(msgspec.Struct):
    kind: str = "action"
    before: Id = LATEST


def show(console: Console, query: Query) -> dict[str, Any]:
    stretch = _stretch(console, query)
    only = browse.Filter(query.verdict, query.label, query.recipe, query.rejected_for, query.grade)
    with console.journal() as reader:
        outcomes = reader.counts(stretch)
        steps = browse.trend(reader, steps_ms(stretch, STEP_MINUTES[query.span]), only)
        tiles = browse.list_tiles(reader, stretch, only, (query.before_ms, query.before_id), ROWS + 1)
        pictured = {tile.id for tile in tiles if reader.picture(tile)}
        reviews = console.reviews(reader, [tile.id for tile in tiles])
        places = reader.places(stretch, only.recipe)
    counts = narrowed(outcomes, recipe=only.recipe)
    rejects = [
        (kind, "", n) for kind, n in count_by(counts, "rejected_for").items() if kind not in FOR_DEFECTS
    ]
    for kind in FOR_DEFECTS:
        classes = count_by(narrowed(counts, rejected_for=kind), "label").most_common(SHOWN_CLASSES)
        rejects += [(kind, *row) for row in classes]
    kept = {"span": query.span, "at": stretch.until_ms - 1} | only._asdict()
    return {
        "query": query,
        "stretch": stretch,
        "link": lambda **changes: (
            "?" + urlencode({key: value for key, value in (kept | changes).items() if value})
        ),
        "later_ms": unix_ms(
            datetime.fromtimestamp(stretch.until_ms / 1000) + timedelta(DAYS.get(query.span, 1) - 1)
        ),
        "is_past": stretch.until_ms < console.stretch(query.span).until_ms,
        "labels": _options({outcome.label for outcome in outcomes} - {NO_CLASS} | {only.label}),
        "recipes": _options({outcome.recipe for outcome in outcomes} | {only.recipe}),
        "kinds": list(KIND_WORDS.items()),
        "verdicts": count_by(counts, "verdict"),
        "good_share": Yield.of(counts).good_share,
        "rejects": sorted(rejects, key=lambda row: -row[2]),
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
        content = write_report(reader, stretch, console.name, 60 if query.span in ("shift", "day") else 1440)
    name = f"tilegate-{query.span}-{datetime.fromtimestamp(stretch.since_ms / 1000):%Y-%m-%d-%H%M}.csv"
    return Response(
        content, media_type="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"}
    )


def log(console: Console, query: Log) -> dict[str, Any]:
    kind = "" if query.kind == "all" else query.kind
    with console.journal() as reader:
        events = browse.latest_events(reader, kind, query.before, ROWS + 1)
    return {"kind": kind, "events": events[:ROWS], "more": len(events) > ROWS}


def _options(names: set[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(names - {""})]


def _stretch(console: Console, query: Query) -> Stretch:
    at_ms = query.at
    if query.day:
        if not 1971 <= query.day.year <= 2200:
            raise TilegateError(f"There can be no tiles in the year {query.day.year}. Correct the date.")
        at_ms = unix_ms(
            datetime.combine(query.day, datetime.fromtimestamp(at_ms / 1000).time() if at_ms else time(12))
        )
    return console.stretch(query.span, at_ms)


ROUTES = [
    page("/history", "history.html", show, Query),
    page("/log", "log.html", log, Log),
    Route("/report", report),
]
