"""The line's terms, as an operator reads them."""

import re
import shlex
from collections.abc import Sequence
from datetime import datetime

from markupsafe import Markup, escape

from edge.journal.rows import RecordedTile
from edge.station.grading import UNACCOUNTED
from edge.terms.defects import Defect, Marking, Shares
from edge.terms.messages import SET_UP
from edge.terms.status import InFlight, Status
from edge.terms.verdict import BY_THE_MODEL, FOR_DEFECTS, KIND_WORDS, NO_CLASS

VERDICTS = {"good": "Good", "reject": "Reject", "unknown": "Other reject", "uninspected": "Not inspected"}
SIGNS = {"good": "✓", "reject": "✕", "unknown": "?", "uninspected": "!"}
"""Beside the colours, which not everybody can tell apart."""
_TROUBLES = {"starting": "Starting", "degraded": "Not inspecting", "fault": "Stopped"}
EVENTS = {"action": "Changes", "alarm": "Alarms", "state": "States", "model": "Models", "": "Everything"}
_NAME = re.compile(r"`([^`]+)`")
_HEADINGS = {"diverted": "Why was this rejected?", "passed": "Why would this have been rejected?"}
_CAUSES = {
    "late": "Its verdict did not come in time.",
    "no frame": "The camera gave no picture of it.",
    "vision failed": "The camera or the inspector had failed.",
    "starting": "The line was still starting.",
    "fault": "The line was in a fault.",
    "changeover": "It came while the line was changing to another product.",
    SET_UP: "Its recipe had no model yet.",
    "lifted off": "It was lifted off the belt after a fault.",
    "left on belt": "It was still on the belt when the line stopped.",
}


def share(value: float | None, digits: int = 1) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{digits}%}"


def score(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def clock(at_ms: int, form: str = "%H:%M:%S") -> str:
    return datetime.fromtimestamp(at_ms / 1000).strftime(form)


def when(at_ms: int) -> str:
    """With its day, unless that is today."""
    today = datetime.fromtimestamp(at_ms / 1000).date() == datetime.now().date()
    return clock(at_ms) if today else clock(at_ms, "%d %b %H:%M:%S")


def trouble(status: Status | None) -> str:
    """Why the line is judging no tile, if it is not."""
    if not status:
        return "Offline"
    blind = status.state == "trial" and any(alarm.code == "vision" for alarm in status.alarms)
    being_set_up = "Being set up" if status.inspecting and not status.model else ""
    return _TROUBLES.get("degraded" if blind else status.state, being_set_up)


def basis(status: Status | None) -> str:
    """All that a forecast rests on."""
    return (
        f"{status.model} {status.threshold} {status.rules} {status.recipe}"
        if status and status.recipe
        else ""
    )


def on_belt(tile: InFlight) -> str:
    """Its verdict, or `waiting`."""
    if not tile.reject:
        return "waiting" if tile.reject is None else "good"
    return "reject" if tile.rejected_for in FOR_DEFECTS else "unknown"


def kind(rejected_for: str) -> str:
    return KIND_WORDS.get(rejected_for, rejected_for)


def what(rejected_for: str, label: str) -> str:
    """A tile's class where that decided, and else its kind of reject."""
    named = label not in ("", NO_CLASS)
    return label if named and rejected_for in ("", *FOR_DEFECTS) else kind(rejected_for)


def beside(verdict: str, rejected_for: str, label: str) -> str:
    """`what`, unless the verdict's own word says as much."""
    words = what(rejected_for, label)
    return "" if verdict in (words.lower(), "uninspected") else words


def boxes(marks: Sequence[Marking | Defect]) -> list[tuple[str, Shares]]:
    return [(mark.kind, mark.box if isinstance(mark, Marking) else mark.on_tile) for mark in marks]


def heading(tile: RecordedTile) -> str:
    """Of the reasons for its verdict."""
    if tile.verdict == "good" and not tile.cause:
        return "Defects that the rules allow" if tile.found else "Beside good tiles"
    return _HEADINGS.get(tile.fate, "What happened to it?")


def why(tile: RecordedTile) -> str:
    """For an operator: a score, or a feature's name, would say nothing."""
    if tile.rejected_for not in BY_THE_MODEL:
        return tile.reason
    if not tile.found:
        usual = (
            "it is unlike every tile that the model knows"
            if tile.verdict == "unknown"
            else "it does not look like a good tile"
        )
        return f"{usual}, though no one place stands out"
    return tile.found[0].words + (f"; {UNACCOUNTED}" if tile.reason.endswith(UNACCOUNTED) else "")


def cause(code: str) -> str:
    return _CAUSES.get(code, f"The line could not trust it: {code}.")


def for_a_shell(name: str) -> str:
    return "-- " * name.startswith("-") + shlex.quote(name)


def quoted(text: str) -> str:
    """`names`, where there is only plain text."""
    return _NAME.sub(r'"\1"', text)


def names(text: str) -> Markup:
    """Sets off the `names` of gates and settings, as the terminal does with backticks."""
    return Markup(_NAME.sub(r"<code>\1</code>", str(escape(text))))
