"""`tilegate run`: the daemon."""

import argparse
import sys

from edge.config import add_config_argument, load_config
from edge.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--tiles", type=tile_count, metavar="N", help="stop after this many tiles")


def run(args: argparse.Namespace) -> int:
    if sys.platform != "linux":
        raise TilegateError("The daemon needs Linux. On this computer, use `tilegate simulate`.")
    from edge.daemon.daemon import run_daemon

    counts = run_daemon(load_config(args.config), tiles=args.tiles).counts
    print(
        f"{counts.tiles} tiles: {counts.passed} passed, {counts.diverted} did not; "
        f"{counts.uninspected} uninspected"
    )
    return 0


def tile_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of tiles; give a whole number, 1 or more")
    return int(text)
