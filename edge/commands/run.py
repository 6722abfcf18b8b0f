"""`tilegate run`: the daemon."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from edge.config import Config, add_config_argument, load_config
from edge.terms.errors import TilegateError
from edge.terms.records import TileRecord
from edge.terms.status import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--tiles", type=tile_count, metavar="N", help="stop after this many tiles")


def run(args: argparse.Namespace) -> int:
    counts = run_line(load_config(args.config), tiles=args.tiles).counts
    print(
        f"{counts.tiles} tiles: {counts.passed} passed, {counts.diverted} did not; "
        f"{counts.uninspected} uninspected"
    )
    return 0


def run_line(
    config: Config,
    collect: Callable[[Any], str] | None = None,
    tiles: int | None = None,
    on_tile: Callable[[TileRecord], None] | None = None,
) -> Status:
    """The daemon, on the Pi's pins or on the mock line that the configuration asks for."""
    if sys.platform != "linux":
        raise TilegateError("The daemon needs Linux. On this computer, use `tilegate simulate`.")
    from edge.daemon.daemon import run_daemon
    from edge.sim.mock_line import MockLine

    return run_daemon(
        config, partial(MockLine, config, tiles) if config.mock else None, collect, tiles, on_tile
    )


def tile_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of tiles; give a whole number, 1 or more")
    return int(text)
