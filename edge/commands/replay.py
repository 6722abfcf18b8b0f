"""`tilegate replay`: judges recorded tiles again, by their own model or by another."""

import argparse
from pathlib import Path

import msgspec
from tqdm import tqdm

from edge.commands.stretch_options import add_stretch_arguments, chosen_journal, chosen_stretch
from edge.journal.reader import read_journal
from edge.journal.replay import Replay, Sorting, replay
from edge.journal.times import local_time
from edge.model.model import Model
from edge.station.rule_files import read_rules
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stretch_arguments(parser)
    parser.add_argument("--model", type=Path, help="show what this model would have changed")
    parser.add_argument("--rules", type=Path, metavar="FILE", help="show what these rules would have changed")
    parser.add_argument(
        "--show", type=int, default=20, metavar="N", help="list N changed tiles (default: 20)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    """Exits with 1 if no tile could be judged, or if the line's own models do not repeat their decisions."""
    stretch = chosen_stretch(args)
    other = Model(args.model) if args.model else None
    if other:
        other.check_kind("pictures", "the line's models")
    rules = read_rules(args.rules) if args.rules else None
    with read_journal(chosen_journal(args)) as reader:
        total = reader.counts(stretch).total()
        if not total:
            raise TilegateError(
                "There are no tiles in that stretch. `tilegate journal` shows what is recorded."
            )
        tiles = tqdm(reader.tiles(stretch), total=total, unit=" tiles", delay=1, leave=False, disable=None)
        result = replay(reader, tiles, other, args.show, rules)
    if args.json:
        print(msgspec.json.encode(result, enc_hook=dict).decode())
    else:
        _describe(result)
    return int(
        result.not_judged.total() == result.tiles or bool(result.changed and not (other or args.rules))
    )


def _describe(result: Replay) -> None:
    judged = result.from_pictures + result.from_features
    print(
        f"Judged {judged:,} of {result.tiles:,} tiles again: "
        f"{result.from_pictures:,} from pictures, {result.from_features:,} from recorded features."
    )
    if result.not_judged:
        print(f"\nNot judged: {result.not_judged.total():,}")
        for why, tiles in result.not_judged.most_common():
            print(f"  {tiles:>9,}  {why}")
    if result.good_not_judged:
        print(f"{result.good_not_judged:,} of them were good. Whether they would still pass is not known.")
    if not judged:
        return
    print(f"\nSame verdict and gate: {judged - result.changed.total():,}")
    if result.relabelled:
        print(f"  {result.relabelled:>9,}  with another class")
    print(f"Changed: {result.changed.total():,}")
    for change, tiles in result.changed.most_common():
        print(f"  {tiles:>9,}  {change}")
    print(f"Largest change of a score: {result.largest_score_change:.3g}")
    if result.changes:
        print(f"\n{'id':>9}  {'time':<19}  {'was':<20}  {'now':<20}  picture")
    for tile in result.changes:
        print(
            f"{tile.id:>9}  {local_time(tile.at_ms)}  {_brief(tile.was):<20}  {_brief(tile.now):<20}  "
            f"{tile.picture or '-'}"
        )
    if result.changed.total() > len(result.changes):
        print(f"To list them all, add --show {result.changed.total()}.")


def _brief(sorting: Sorting) -> str:
    name = "unknown" if sorting.verdict == "unknown" else sorting.grade or sorting.label
    return name if sorting.score is None else f"{sorting.score:.3f} {name}"
