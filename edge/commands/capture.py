"""`tilegate capture`: collects training pictures through the daemon's own path, whether or not that is running."""

import argparse
import contextlib
import sys
from itertools import islice
from pathlib import Path

from edge.calibrate.prompts import BELT_WARNING
from edge.commands.run import run_line
from edge.config import Config, add_config_argument, load_config
from edge.config.recipe import for_product, product_of
from edge.daemon.control import GetStatus, NoDaemon, ask
from edge.daemon.recipes import Recipes
from edge.daemon.tap import tapped_tiles
from edge.files.pictures import find_pictures
from edge.station.collector import Collector
from edge.station.fit import camera_optics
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
    line = load_config(args.config)
    try:
        status = ask(line.runtime_folder, GetStatus())
    except NoDaemon:
        status = None
    if status and status.state == "fault":
        print("The line has a fault, which may hold the belt. `tilegate status` says how to clear it.")
    recipe = Recipes(line.model).starting()
    config = for_product(line, recipe.name, product_of(recipe.product))
    collector = Collector(args.folder.absolute(), args.label, camera_optics(line, config).record)
    before = len(find_pictures(collector.pictures))
    tiles = _from_daemon(line, recipe.name, collector, args) if status else _alone(line, collector, args)
    total = len(find_pictures(collector.pictures))
    if total == before:
        raise TilegateError(
            f"No picture was saved, of {tiles} tiles. Check the photo-eye and the camera's aim."
        )
    print(f"Saved {total - before} pictures. {args.folder / args.label} now holds {total}.")
    return 0


def _from_daemon(line: Config, recipe: str, collector: Collector, args: argparse.Namespace) -> int:
    print(
        f"Run `{args.label}` tiles past the camera. The line goes on sorting them as `{recipe}`. Ctrl-C ends it.",
        flush=True,
    )
    number = 0
    with contextlib.suppress(KeyboardInterrupt):
        for number, tile in enumerate(
            islice(filter(None, tapped_tiles(line.runtime_folder, recipe)), args.tiles), 1
        ):
            collector.use(tile.camera)
            _tell(number, collector(tile.located))
    return number


def _alone(line: Config, collector: Collector, args: argparse.Namespace) -> int:
    if line.signals.line_ok_pin is not None:
        print(BELT_WARNING, flush=True)
        if not (args.start_belt or _agrees()):
            raise TilegateError("The belt was not started. Type start when asked, or give --start-belt.")
    print(f"Run `{args.label}` tiles past the camera. No gate will move. Ctrl-C ends it.", flush=True)

    def tell(tile: TileRecord) -> None:
        _tell(tile.number, tile.verdict.reason if tile.verdict else tile.cause)

    return run_line(line, collect=collector, tiles=args.tiles, on_tile=tell).counts.tiles


def _agrees() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Type start: ", end="", flush=True)
    return sys.stdin.readline().strip().lower() == "start"


def _tell(number: int, problem: str) -> None:
    print(f"tile {number}: {f'not saved, {problem}' if problem else 'saved'}", flush=True)
