"""`tilegate journal`: sums up what the line has done, lists its events, or exports either as CSV."""

import argparse
import sys
from functools import partial
from pathlib import Path

import msgspec

from edge.commands.stretch_options import add_stretch_arguments, chosen_journal, chosen_stretch
from edge.config.journal import DATABASE
from edge.files.writing import check_destination
from edge.journal.export import export_events, export_tiles, is_export
from edge.journal.reader import Reader, Stretch, read_journal
from edge.journal.reviewed import write_reviewed
from edge.journal.summary import JournalSummary, summarise
from edge.journal.times import local_time
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stretch_arguments(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--events", action="store_true", help="list states, alarms and actions, not tiles")
    what.add_argument(
        "--disagreements", action="store_true", help="list the tiles on which a shadow model disagreed"
    )
    what.add_argument(
        "--reviewed", action="store_true", help="write the reviewed tiles as a tar stream, for `deploy pull`"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--csv", nargs="?", const="-", metavar="FILE", help="export a row each, to FILE or standard output"
    )
    form.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    stretch = chosen_stretch(args)
    with read_journal(chosen_journal(args)) as reader:
        if args.reviewed:
            if sys.stdout.isatty():
                raise TilegateError("--reviewed writes a tar stream. Use `tilegate deploy pull` to fetch it.")
            write_reviewed(reader, stretch, sys.stdout.buffer)
        elif args.csv:
            _export(reader, stretch, args.csv, args.events, args.disagreements)
        elif args.disagreements:
            _list_disagreements(reader, stretch, args.json)
        elif args.events:
            _list_events(reader, stretch, args.json)
        elif args.json:
            print(msgspec.json.encode(summarise(reader, stretch)).decode())
        else:
            _describe(summarise(reader, stretch), reader.span_ms(Stretch()))
    return 0


def _export(reader: Reader, stretch: Stretch, target: str, events: bool, disagreements: bool) -> None:
    export = partial(export_events) if events else partial(export_tiles, disagreements=disagreements)
    if target == "-":
        export(reader, stretch, sys.stdout)
        return
    what = "events" if events else "tiles"
    check_destination(
        Path(target),
        f"an export of {what}",
        partial(is_export, events=events),
        reader.folder.glob(f"{DATABASE}*"),
    )
    # Excel takes a file without the byte-order mark for a legacy encoding.
    with Path(target).open("w", encoding="utf-8-sig", newline="") as file:
        count = export(reader, stretch, file)
    print(f"Wrote {count:,} {what} to {target}.")


def _list_events(reader: Reader, stretch: Stretch, as_json: bool) -> None:
    for event in reader.events(stretch):
        if as_json:
            print(msgspec.json.encode(event._asdict()).decode())
        else:
            words = (
                event.name
                + (f" by {event.who}" if event.who else "")
                + (event.detail and f": {event.detail}")
            )
            print(f"{local_time(event.at_ms)}  {event.kind:<8} {words}")


def _list_disagreements(reader: Reader, stretch: Stretch, as_json: bool) -> None:
    tile = None
    for tile in reader.disagreements(stretch):
        picture = str(reader.picture(tile) or "")
        if as_json:
            print(
                msgspec.json.encode(tile._asdict() | {"picture": picture, "features": tile.values}).decode()
            )
        else:
            line = f"{tile.verdict} ({tile.label}, {tile.score or 0:.2f})"
            shadow = f"{tile.shadow_verdict} ({tile.shadow_label}, {tile.shadow_score or 0:.2f})"
            print(
                f"{local_time(tile.at_ms)}  tile {tile.id}  line: {line}  shadow: {shadow}  {picture}".rstrip()
            )
    if not tile and not as_json:
        judged = sum(shadow.tiles for shadow in summarise(reader, stretch).shadows.values())
        print(f"No disagreement on {judged:,} tiles." if judged else "No shadow model judged these tiles.")


def _describe(summary: JournalSummary, whole_ms: tuple[int, int] | None) -> None:
    if summary.first and summary.last:
        print(f"{summary.tiles:,} tiles from {summary.first:%Y-%m-%d %X} to {summary.last:%Y-%m-%d %X %Z}")
    elif whole_ms:
        print("No tiles in that stretch. The journal runs from {} to {}.".format(*map(local_time, whole_ms)))
    else:
        print("No tiles have been recorded yet.")
    if summary.good_share is not None:
        print(f"Yield {summary.good_share:.2%} of those inspected")
    if summary.in_trial:
        print(f"{summary.in_trial:,} went by in trial, when no gate moves")
    for title, counts, total in (
        ("Verdicts", summary.verdicts, summary.tiles),
        ("Rejected for", summary.rejected_for, summary.tiles),
        ("Rejects by class", summary.reject_labels, summary.tiles),
        ("Not sorted by a verdict", summary.causes, summary.tiles),
        ("Fates", summary.fates, summary.tiles),
        ("Gates chosen", summary.gates, summary.tiles),
        ("Grades", summary.grades, summary.tiles),
        ("Defects", summary.defects, sum(summary.defects.values())),
        ("Shade lots", summary.lots, summary.tiles),
        ("Models", summary.models, summary.tiles),
        ("Recipes", summary.recipes, summary.tiles),
        ("Alarms", summary.alarms, 0),
        ("Operators' actions", summary.actions, 0),
        ("The journal's own notes (see --events)", summary.notes, 0),
    ):
        if any(counts.values()):
            print(f"\n{title}")
            for name, count in counts.items():
                print(f"  {name:<24} {count:>11,}" + (f" {count / total:>8.2%}" if total else ""))
    for model, shadow in summary.shadows.items():
        print(f"\nShadow model {model}, on {shadow.tiles:,} tiles (list them with --disagreements)")
        for name, count in (
            ("agrees", shadow.tiles - shadow.would_reject - shadow.would_pass),
            ("would reject a pass", shadow.would_reject),
            ("would pass a reject", shadow.would_pass),
        ):
            print(f"  {name:<24} {count:>11,} {count / shadow.tiles:>8.2%}")
    for folder in summary.set_aside:
        print(f"\nEarlier records were damaged, and are not counted here. They are in {folder}.")
