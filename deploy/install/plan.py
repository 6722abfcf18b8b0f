"""A plan is shown whole, and agreed to, before its first action is taken."""

import argparse
import os
from collections.abc import Callable
from typing import NamedTuple

from edge.terms.errors import TilegateError


class Action(NamedTuple):
    words: str
    take: Callable[[], object]


def add_plan_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", nargs="?", metavar="USER@HOST", help="default: this computer")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    parser.add_argument("-y", "--yes", action="store_true", help="carry out the plan without asking")


def carry_out(actions: list[Action], notes: list[str], args: argparse.Namespace) -> bool:
    """False for a dry run."""
    print(f"Plan for {os.uname().nodename}:" if actions else "Nothing to change.")
    for number, action in enumerate(actions, 1):
        print(f"  {number}. {action.words}")
    for note in notes:
        print(note)
    if args.dry_run or not actions:
        return not args.dry_run
    if os.geteuid():
        raise TilegateError("That takes root. Run it again with sudo, or name the Pi as USER@HOST.")
    if not args.yes and not _agreed():
        raise TilegateError("Nothing was changed. Answer y, or give --yes.")
    umask = os.umask(0o022)  # A stricter one would hide the release from the service's user.
    try:
        for number, action in enumerate(actions, 1):
            print(f"[{number}/{len(actions)}] {action.words}", flush=True)
            action.take()
    finally:
        os.umask(umask)
    return True


def _agreed() -> bool:
    try:
        return input("Go ahead? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
