"""The shift report: one CSV file that a spreadsheet opens, and in which users' text stays text."""

from edge.console import words
from edge.console.shifts import steps_ms
from edge.journal import browse
from edge.journal.export import text_cells
from edge.journal.reader import Reader, Stretch
from edge.journal.summary import summarise
from edge.journal.times import local_time

MOST_EVENTS = 1000


def write_report(
    reader: Reader, stretch: Stretch, only: browse.Filter, line_name: str, step_minutes: int
) -> bytes:
    """As on the page, the filter's recipe narrows every count, and the rest of it only the tiles that match."""
    summary = summarise(reader, stretch, only.recipe)
    steps = browse.trend(reader, steps_ms(stretch, step_minutes), only)
    rows: list[tuple[object, ...]] = [
        ("Line", line_name),
        ("From", local_time(stretch.since_ms)),
        ("Until", local_time(stretch.until_ms)),
        ("Tiles", summary.tiles),
        ("Yield", _percent(summary.good_share)),
        ("In trial", summary.in_trial),
    ]
    if asked := [
        (f"Only {name.replace('_', ' ')}", value) for name, value in only._asdict().items() if value
    ]:
        rows += [(), *asked, ("Tiles that match", sum(step.matching for step in steps))]
    for title, counts in (
        ("Verdict", summary.verdicts),
        ("Rejected as", summary.reject_labels),
        ("Rejected for", {words.kind(kind): tiles for kind, tiles in summary.rejected_for.items() if tiles}),
        ("Not sorted by a verdict", summary.causes),
        ("Fate", summary.fates),
        ("Grade", summary.grades),
        ("Shade lot", summary.lots),
        ("Recipe", summary.recipes),
        ("Model", summary.models),
    ):
        rows += [(), (title, "Tiles"), *counts.items()] if counts else []
    rows += [(), ("Defect", "Found"), *summary.defects.items()] if summary.defects else []
    rows += [(), ("From", "Tiles that match" if asked else "Tiles", "Inspected", "Good", "Yield")]
    for step in steps:
        share = _percent(step.good_share)
        rows.append((local_time(step.since_ms), step.matching, step.inspected, step.good, share))
    rows += [(), ("Time", "Kind", "Name", "Detail", "Who")]
    events = browse.alarms_and_changes(reader, stretch, MOST_EVENTS + 1)
    rows += [
        (local_time(event.at_ms), event.kind, event.name, words.quoted(event.detail), event.who)
        for event in events[:MOST_EVENTS]
    ]
    if events[MOST_EVENTS:]:
        rows.append(("There are more: see tilegate journal --events",))
    # Excel takes a file without the byte-order mark for a legacy encoding.
    return "".join(text_cells(*map(str, row)) + "\r\n" for row in rows).encode("utf-8-sig")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"
