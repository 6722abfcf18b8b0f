"""The options with which `journal` and `replay` choose a journal and a stretch of it."""

import argparse
from datetime import datetime
from pathlib import Path

from edge.config import add_config_argument, load_config
from edge.journal.reader import Stretch
from edge.journal.times import parse_stretch


def add_stretch_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "journal", nargs="?", type=Path, metavar="FOLDER", help="the journal (default: the configuration's)"
    )
    add_config_argument(parser)
    parser.add_argument(
        "--since", metavar="TIME", help="such as 2027-01-31, '31 Jan 06:00', 06:00, yesterday or 8h"
    )
    parser.add_argument("--until", metavar="TIME", help="likewise; a day without a time is included whole")


def chosen_journal(args: argparse.Namespace) -> Path:
    place: Path = args.journal or args.config
    return load_config(place).journal.folder if not args.journal or place.suffix == ".toml" else place


def chosen_stretch(args: argparse.Namespace) -> Stretch:
    return parse_stretch(args.since, args.until, datetime.now())
