"""Live: the last tiles, the shift's counts, the belt, and the banner that every page carries."""

import contextlib
import time
from collections import Counter
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from edge.console.console import Console
from edge.console.web import Nothing, change, page
from edge.daemon.control import Acknowledge
from edge.journal import browse
from edge.journal.rows import Outcome
from edge.journal.yields import Yield, count_by
from edge.terms.alarms import LAST_NUMBER
from edge.terms.errors import TilegateError

LAST_TILES = 12
LAST_REJECTS = 5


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
    return _from_journal(console, int(time.monotonic())) | {
        "results": view.results[:LAST_TILES],
        "just_judged": judged[-1] if judged else None,
        "least_spare_ms": min(spares_ms, default=None),
        "allowed_ms": max(1, (config.first_gate_mm - belt.camera_mm) / belt.speed_mm_s * 1000),
        "belt": {
            "length_mm": config.settled_mm,
            "camera_mm": belt.camera_mm - config.camera.mode.centring_mm(belt),
            "gates": {gate.name: gate.distance_mm - half_mm for gate in config.gates},
        },
    }


@lru_cache(1)
def _from_journal(console: Console, _second: int) -> dict[str, Any]:
    """Once a second, for all browsers. The rest of the page works without a journal."""
    shift = console.stretch()
    counts: Counter[Outcome] = Counter()
    rejects, why = [], None
    with contextlib.suppress(TilegateError), console.journal() as reader:
        counts = reader.counts(shift)
        rejects = [tile for tile in browse.latest_rejects(reader, LAST_REJECTS) if reader.picture(tile)]
        why = console.evidence.why(rejects[0], reader.picture(rejects[0])) if rejects else None
    return {
        "shift": shift,
        "verdicts": count_by(counts, "verdict"),
        "good_share": Yield.of(counts).good_share,
        "rejects": rejects,
        "reject_label": console.evidence.label(rejects[0]) if rejects else "",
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
