"""`tilegate classify`: a verdict for each picture, or each row of a table."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import msgspec

from edge.commands.rule_options import add_rule_arguments
from edge.config import load_config
from edge.files import tables
from edge.files.pictures import find_pictures
from edge.files.writing import write_atomically
from edge.progress import progress
from edge.station.fit import check_no_scale, file_optics, line_station
from edge.station.inspector import Inspector
from edge.station.rule_files import read_rules
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.terms.verdict import REJECT_KINDS, Verdict
from edge.vision.drawing import with_boxes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="a picture, a folder, a labels.csv or a table of features",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON line for each tile")
    parser.add_argument(
        "-c",
        "--config",
        type=Path,
        metavar="FILE",
        help="judge as this line does, with its calibration and [size]",
    )
    add_rule_arguments(parser)
    parser.add_argument(
        "--marked",
        type=Path,
        metavar="FOLDER",
        help="write each picture that has defects there, with them marked",
    )


def run(args: argparse.Namespace) -> int:
    judge: Inspector | Station
    if args.config:
        rules = read_rules(args.rules) if args.rules else None
        check_no_scale(args.mm_per_px)
        judge = line_station(load_config(args.config), args.model, rules, file_optics)
    else:
        judge = Inspector(args.model, mm_per_px=args.mm_per_px, rules=args.rules)
    if args.marked and any(args.marked.resolve().is_relative_to(path.resolve()) for path in args.paths):
        raise TilegateError(
            f"In {args.marked}, marked pictures would be taken for tiles. Name a folder elsewhere."
        )
    kinds, grades, unreadable = Counter[str](), Counter[str](), 0
    written: set[Path] = set()
    for path in args.paths:
        for name, verdict in _verdicts(judge, path):
            if isinstance(verdict, TilegateError):
                # One broken file does not cost the verdicts of the rest.
                print(f"tilegate: {verdict}", file=sys.stderr)
                unreadable += 1
                continue
            print(_as_json(name, verdict) if args.json else _as_text(name, verdict))
            kinds[verdict.rejected_for] += 1
            grades[verdict.grade] += 1
            if args.marked and verdict.defects:
                station = judge.station if isinstance(judge, Inspector) else judge
                _write_marked(station, Path(name), verdict, _place(args.marked, Path(name), path, written))
    if kinds.total() > 1 and not args.json:
        print(_totals(kinds, grades))
    return 1 if unreadable else 0


def _verdicts(judge: Inspector | Station, path: Path) -> Iterator[tuple[str, Verdict | TilegateError]]:
    if not path.exists():
        raise TilegateError(f"There is no file or folder {path}. Check the path.")
    is_table = path.is_file() and path.suffix.lower() in tables.SUFFIXES
    if not is_table:
        judge.model.check_kind("pictures", path)
    elif isinstance(judge, Inspector) and judge.manifest.kind == "table":
        table = tables.read_table(path, judge.manifest.features)
        names = table.texts("file", required=False) if table.has("file") else [""] * len(table.rows)
        for name, line, row in zip(names, table.lines, table.numbers(judge.manifest.features), strict=True):
            yield name or f"{path}:{line}", judge.decide(row)
        return
    if is_table:
        files = tables.listed_files(tables.read_table(path, ["file"]))
    else:
        files = find_pictures(path) if path.is_dir() else [path]
    if not files:
        raise TilegateError(
            f"There are no pictures in {path}. Give a folder of PNG, JPEG, BMP or TIFF files."
        )
    # On a terminal the verdicts themselves show the progress.
    for file in files if sys.stdout.isatty() else progress(files, "Judging"):
        try:
            yield str(file), judge.inspect(file)
        except TilegateError as error:
            yield str(file), error


def _place(folder: Path, file: Path, given: Path, taken: set[Path]) -> Path:
    """Below `folder` as the file lies below what was given, and under a name that no other of this run has."""
    inner = file.relative_to(given) if given in file.parents else Path(file.name)
    names = (f"{inner.stem}{f'-{number}' if number > 1 else ''}.marked.png" for number in count(1))
    taken.add(place := next(path for name in names if (path := folder / inner.with_name(name)) not in taken))
    return place


def _write_marked(station: Station, file: Path, verdict: Verdict, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(
        place, cv2.imencode(".png", with_boxes(station.read(file), verdict.defects))[1].tobytes()
    )


def _as_json(name: str, verdict: Verdict) -> str:
    fields = {
        key: getattr(verdict, key)
        for key in ("label", "score", "reject", "unknown", "rejected_for", "reason", "grade")
    }
    fields |= msgspec.to_builtins({"size": verdict.size, "defects": verdict.defects})
    if verdict.colour:
        fields |= {"lot": verdict.lot, "shade_difference": verdict.shade_difference}
    return json.dumps({"file": name, **fields, "ms": round(verdict.ms, 4)})


def _as_text(name: str, verdict: Verdict) -> str:
    line = f"{'REJECT' if verdict.reject else 'pass':6}  {verdict.score:.3f}  {verdict.label:12}  {name}"
    if verdict.unknown:
        return f"{line}  ({verdict.rejected_for}: {verdict.reason})"
    notes = [verdict.grade and f"grade {verdict.grade}", verdict.lot and f"lot {verdict.lot}"]
    if verdict.defects:
        more = f" and {len(verdict.defects) - 1} more" if verdict.defects[1:] else ""
        notes.append(verdict.reason if verdict.rules and verdict.reason else verdict.defects[0].words + more)
    return f"{line}  ({': '.join(filter(None, notes))})" if any(notes) else line


def _totals(kinds: Counter[str], grades: Counter[str]) -> str:
    graded = ", ".join(f"{grade} {tiles}" for grade, tiles in grades.most_common() if grade)
    line = f"{kinds.total()} tiles: {kinds['']} pass{graded and f' ({graded})'}, {kinds.total() - kinds['']} rejected"
    counts = ", ".join(f"{kind} {kinds[kind]}" for kind in REJECT_KINDS if kinds[kind])
    return f"{line} ({counts})" if counts else line
