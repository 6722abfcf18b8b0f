"""Rules: what each grade allows, and what a change would have done to the latest tiles."""

from collections import Counter
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.console.console import Console
from edge.console.web import Nothing, change, page, posted, render
from edge.daemon.recipes import Recipes
from edge.files.strict_toml import reworded
from edge.journal import browse
from edge.journal.rows import RecordedTile
from edge.line.routing import Routing, check_grades, choose_gate
from edge.station.grading import best_grade, zoned
from edge.terms.changes import SetRules
from edge.terms.defects import ZONES
from edge.terms.errors import TilegateError
from edge.terms.rules import Rules
from edge.terms.verdict import Verdict

LATEST_TILES = 2000
SHOWN_TILES = 6


class Draft(msgspec.Struct):
    """As the page's fields hold it."""

    recipe: str
    model: str
    replaces: str = ""
    """The id of the rules that the page was opened with."""
    grades: str = ""
    edge_mm: str = ""
    allow: list[dict[str, str]] = []
    leave_out: list[dict[str, str]] = []


def show(console: Console, _: Nothing) -> dict[str, Any]:
    status = console.status
    rules = Recipes(console.config.model).read(status.recipe).settings.rules
    manifest = console.evidence.manifest(status.model)
    return {
        "status": status,
        "rules": rules,
        "zones": ZONES,
        "marks": not manifest or manifest.maps,
    } | _forecast(console, rules)


async def preview(request: Request) -> Response:
    console: Console = request.app.state.console
    draft = await posted(request, Draft)
    try:
        shown = await run_in_threadpool(lambda: _forecast(console, _rules_of(console, draft)))
    except TilegateError as error:
        shown = {"problem": str(error)}
    return render(request, "rules_part.html", shown)


def apply(console: Console, draft: Draft, who: str) -> None:
    console.change(SetRules(rules=_rules_of(console, draft), who=who))


def _rules_of(console: Console, draft: Draft) -> Rules:
    status = console.status
    if (draft.recipe, draft.model, draft.replaces) != (status.recipe, status.model, status.rules):
        raise TilegateError("The recipe, its model or its rules have changed meanwhile. Load the page again.")
    fields = {
        "grades": [grade.strip() for grade in draft.grades.split(",") if grade.strip()],
        "edge_mm": draft.edge_mm or None,
        **{
            name: [{key: value for key, value in row.items() if value} for row in getattr(draft, name)]
            for name in ("allow", "leave_out")
        },
    }
    try:
        rules = msgspec.convert(fields, Rules, strict=False)
    except msgspec.ValidationError as error:
        raise TilegateError(f"These rules cannot be used: {reworded(error)}.") from None
    check_grades(Routing.of(console.running.gates), rules.grades)
    return rules


def _forecast(console: Console, rules: Rules) -> dict[str, Any]:
    status = console.status
    with console.journal() as reader:
        tiles = [
            tile
            for tile in browse.latest_judged(reader, status.model, LATEST_TILES)
            if tile.recipe == status.recipe
        ]
        if rules.need_scale and tiles and not tiles[0].mm_per_px:
            raise TilegateError(
                "The camera has no scale, so no limit can be in millimetres. Calibrate it first."
            )
        running = reader.rules(status.rules)
        now = [
            (tile.grade if tile.verdict == "good" else None) if running is None else _grade(tile, running)[0]
            for tile in tiles
        ]
        then = [_grade(tile, rules) for tile in tiles]
        changed = [
            (tile, *new)
            for tile, old, new in zip(tiles, now, then, strict=True)
            if old != new[0] and tile.defects
        ]
        pictured = [each for each in changed[: 4 * SHOWN_TILES] if reader.picture(each[0])][:SHOWN_TILES]
    before, after, routing = (
        Counter(now),
        Counter(grade for grade, _ in then),
        Routing.of(console.running.gates),
    )
    grades = dict.fromkeys([*(rules.grades or [""]), *(grade for grade in before if grade is not None), None])
    return {
        "problem": "",
        "tiles": len(tiles),
        "outcomes": [(grade, _lane(routing, grade), before[grade], after[grade]) for grade in grades],
        "changed": len(changed),
        "pictured": pictured,
    }


def _grade(tile: RecordedTile, rules: Rules) -> tuple[str | None, str]:
    """None for a reject; and why."""
    if not (tile.defects and tile.accounted and tile.rejected_for != "shade"):
        return ((rules.grades or ("",))[0] if tile.verdict == "good" else None), ""
    return best_grade(zoned(tile.found, rules), rules) if rules else (None, "")


def _lane(routing: Routing, grade: str | None) -> str:
    verdict = Verdict("", -1, reject=False, grade=grade or "")
    gate = choose_gate(routing, verdict.rejected("rule", "") if grade is None else verdict)
    return f"gate {gate}" if gate else "straight on"


ROUTES = [
    page("/rules", "rules.html", show, Nothing),
    Route("/part/rules", preview, methods=["POST"]),
    change("/rules", apply, Draft),
]
