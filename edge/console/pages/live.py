"""Live: the last tiles, the shift's counts, the belt, and the banner that every page carries."""

import time
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from edge.console.console import Console
from edge.console.web import Nothing, change, page
from edge.daemon.control import Acknowledge
from edge.journal import browse
from edge.journal.yields import Yield, count_by, narrowed
from edge.line.ledger import LEFT_ON_BELT, LIFTED_OFF
from edge.terms.alarms import LAST_NUMBER
from edge.terms.errors import TilegateError
from edge.terms.messages import CHANGEOVER, SET_UP

LAST_TILES = 12
LAST_REJECTS = 5
NOT_LATE = (CHANGEOVER, SET_UP, "starting", "fault", LIFTED_OFF, LEFT_ON_BELT)
"""Causes of a tile having no verdict that more time would not have removed."""


class SeenAlarm(msgspec.Struct):
    alarm: Annotated[int, Meta(ge=1, le=LAST_NUMBER)]
    run: str = ""
    """Numbers can begin again with the daemon."""


def show(console: Console, _: Nothing) -> dict[str, Any]:
    config, view = console.running, console.poller.view
    belt = config.belt
    half_mm = belt.tile_length_mm / 2
    spares_ms = [result.tile.spare_ms for result in view.results if result.tile.spare_ms is not None]
    judged = [tile for tile in view.status.in_flight if tile.reject is not None] if view.status else []
    late = [not result.tile.verdict and result.tile.cause not in NOT_LATE for result in view.results]
    recipe = view.status.recipe if view.status else ""
    return _from_journal(console, recipe, int(time.monotonic())) | {
        "results": view.results[:LAST_TILES],
        "just_judged": judged[-1] if judged else None,
        "late": late,
        "least_spare_ms": min(spares_ms, default=None),
        "allowed_ms": max(1, (config.first_gate_mm - belt.camera_mm) / belt.speed_mm_s * 1000),
        "belt": {
            "length_mm": config.settled_mm,
            "camera_mm": belt.camera_mm - config.camera.mode.centring_mm(belt),
            "gates": {gate.name: gate.distance_mm - half_mm for gate in config.gates},
        },
    }


@lru_cache(1)
def _from_journal(console: Console, recipe: str, _second: int) -> dict[str, Any]:
    """Once a second, for all browsers. The rest of the page works without a journal."""
    shift = console.stretch()
    try:
        with console.journal() as reader:
            counts, loss = reader.counts(shift), browse.last_loss(reader, shift)
            rejects = browse.latest_rejects(reader, shift.until_ms, LAST_REJECTS)
            earlier = list(filter(reader.has_picture, rejects[1:]))
            why = console.evidence.why(rejects[0], reader.picture(rejects[0])) if rejects else None
    except TilegateError as error:
        return {"journal_problem": str(error)}
    own = narrowed(counts, recipe=recipe)
    return {
        "journal_problem": "",
        "shift": shift,
        "loss": loss,
        "recipe": recipe,
        "verdicts": count_by(own, "verdict"),
        "good_share": Yield.of(own).good_share,
        "all_tiles": counts.total(),
        "all_good_share": Yield.of(counts).good_share,
        "reject": rejects[0] if rejects else None,
        "reject_label": console.evidence.label(rejects[0]) if rejects else "",
        "earlier": earlier,
        "why": why,
    }


def acknowledge(console: Console, form: SeenAlarm, who: str) -> None:
    if form.run and form.run != console.status.run:
        raise TilegateError(
            "The line has restarted meanwhile, so nothing was acknowledged. Read its alarms again."
        )
    console.ask(Acknowledge(alarms=(form.alarm,), who=who))


ROUTES = [
    page("/", "live.html", show, Nothing),
    page("/part/live", "live_part.html", show, Nothing),
    page("/part/banner", "banner.html", lambda *_: {}, Nothing),
    change("/acknowledge", acknowledge, SeenAlarm),
]
