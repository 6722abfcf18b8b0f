"""`tilegate capture`: collects training pictures through the daemon's own path."""

import argparse
import sys
from pathlib import Path

from edge.calibrate.prompts import BELT_WARNING
from edge.commands.run import run_line
from edge.config import add_config_argument, load_config
from edge.files.pictures import find_pictures
from edge.station.collector import Collector
from edge.station.optics import Optics
from edge.terms.errors import TilegateError
from edge.terms.records import TileRecord


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DATA", help="the training folder; it is made if need be"
    )
    parser.add_argument("label", metavar="LABEL", help="the class of the tiles that will pass, such as good")
    parser.add_argument("--tiles", type=int, metavar="N", help="stop after N tiles (default: at Ctrl-C)")
    parser.add_argument("--start-belt", action="store_true", help="let line-OK start the belt without asking")
    add_config_argument(parser)


def run(args: argparse.Namespace) -> int:
    if args.tiles is not None and args.tiles < 1:
        raise TilegateError("--tiles must be 1 or more.")
    config = load_config(args.config)
    collector = Collector(args.folder.absolute(), args.label, Optics(config.camera, config.size).record)
    before = len(find_pictures(collector.pictures))
    if config.signals.line_ok_pin is not None:
        print(BELT_WARNING, flush=True)
        if not (args.start_belt or _agrees()):
            raise TilegateError("The belt was not started. Type start when asked, or give --start-belt.")
    print(f"Run `{args.label}` tiles past the camera. No gate will move. Ctrl-C ends it.", flush=True)
    tiles = run_line(config, collect=collector, tiles=args.tiles, on_tile=_tell).counts.tiles
    total = len(find_pictures(collector.pictures))
    if total == before:
        raise TilegateError(
            f"No picture was saved, of {tiles} tiles. Check the photo-eye and the camera's aim."
        )
    print(f"Saved {total - before} pictures. {args.folder / args.label} now holds {total}.")
    return 0


def _agrees() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Type start: ", end="", flush=True)
    return sys.stdin.readline().strip().lower() == "start"


def _tell(tile: TileRecord) -> None:
    reason = tile.verdict.reason if tile.verdict else tile.cause
    print(f"tile {tile.number}: {f'not saved, {reason}' if reason else 'saved'}", flush=True)
