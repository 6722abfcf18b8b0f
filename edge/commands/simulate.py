"""`tilegate simulate`: the daemon's controller and inspector on a virtual belt."""

import argparse
import json
from pathlib import Path

import msgspec
from tqdm import tqdm

from edge.commands.rule_options import add_rule_arguments
from edge.commands.run import tile_count
from edge.config import load_config
from edge.files.writing import check_destination, head_of, write_atomically
from edge.sim.referee import Summary
from edge.sim.simulation import TileLog, simulate
from edge.sim.wear import WEARS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("images", type=Path, metavar="IMAGES", help="a folder, searched recursively")
    parser.add_argument("--tiles", type=tile_count, metavar="N", help="default: each picture once")
    parser.add_argument("--faults", action="store_true", help="bring each kind of fault once in 1,000 tiles")
    parser.add_argument("--drift", choices=WEARS, help="let this fault grow, after a sound first quarter")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="for the order, gaps and faults")
    parser.add_argument("--log", type=Path, metavar="FILE", help="write a JSON line for each tile")
    parser.add_argument(
        "--journal", type=Path, metavar="FOLDER", help="record a journal; with --console, pictures too"
    )
    parser.add_argument(
        "--console", type=port_number, metavar="PORT", help="run in real time, and serve the operator's pages"
    )
    parser.add_argument(
        "-c", "--config", type=Path, metavar="FILE", help="use this line's belt, gates, calibration and size"
    )
    add_rule_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config) if args.config else None
    if args.log:
        inputs = [args.model, args.images, args.config, args.rules]
        check_destination(args.log, "a log of `simulate`", _is_log, inputs)
    log = bytearray()
    with tqdm(
        total=args.tiles,
        desc="Sorting",
        unit=" tiles",
        delay=1,
        leave=False,
        disable=bool(args.console) or None,
    ) as bar:

        def on_tile(tile: TileLog) -> None:
            bar.update()
            if args.log:
                log.extend(json.dumps(msgspec.structs.asdict(tile)).encode() + b"\n")

        summary = simulate(
            args.model,
            args.images,
            args.tiles,
            faults=args.faults,
            drift=args.drift,
            seed=args.seed,
            config=config,
            rules=args.rules,
            mm_per_px=args.mm_per_px,
            journal=args.journal,
            console=args.console,
            on_tile=on_tile,
        )
    if args.log:
        write_atomically(args.log, bytes(log))
    print(json.dumps(msgspec.structs.asdict(summary)) if args.json else _as_text(summary))
    return 0


def _is_log(path: Path) -> bool:
    first = head_of(path).partition(b"\n")[0]
    return first.startswith(b'{"file": ') and b'"lifted_off": ' in first


def port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65_536:
        raise argparse.ArgumentTypeError(f"{text!r} is no port; give a number such as 8080")
    return int(text)


def _as_text(summary: Summary) -> str:
    rows = {
        "tiles": f"{summary.tiles:,} in {summary.belt_s:,.0f} s of belt time",
        "diverted": f"{summary.diverted:,}",
        "lifted off after a fault": f"{summary.lifted_off:,}" if summary.lifted_off else "",
        "uninspected": f"{summary.uninspected:,}",
        "misrouted": f"{summary.misrouted:,}",
        "passed unproven": f"{summary.passed_unproven:,}",
        "misrecorded": f"{summary.misrecorded:,}",
        "rejected for": _listed(summary.rejected_for),
        "grades": _listed(summary.grades),
        "shade lots": ", ".join(f"{lot} {count:,}" for lot, count in sorted(summary.lots.items())),
        "faults injected": _listed(summary.injected),
        "alarms": _listed(summary.alarms),
        "first drift alarm": "".join(summary.drifts[:1]),
    }
    width = max(len(name) for name, value in rows.items() if value)
    return "\n".join(f"{name:{width}}  {value}" for name, value in rows.items() if value)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in sorted(counts.items()))
