"""`tilegate doctor`: is this line fit to sort tiles, and if not, what is to be done?"""

import argparse
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from deploy.doctor.findings import Finding
from deploy.install.machine import Machine
from edge.config import add_config_argument, load_config
from edge.terms.errors import TilegateError

MOST_ROUNDS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--model", type=Path, help="examine this model in place of the line's")
    instead.add_argument(
        "--wiring", action="store_true", help="show the inputs live, and pulse outputs on request"
    )
    instead.add_argument("--pulse", metavar="GATE", help="pulse this gate once")
    instead.add_argument(
        "--challenge",
        nargs="+",
        type=str.lower,
        choices=("pass", "reject"),
        metavar="pass|reject",
        help="send known tiles down the running line: a word for each, in their order",
    )
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="of the challenge (default: 5)")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each check")


def run(args: argparse.Namespace) -> int:
    if args.wiring or args.pulse is not None:
        from deploy.doctor.wiring import pulse_gate, watch_wiring

        config = load_config(args.config)
        watch_wiring(config) if args.wiring else pulse_gate(config, args.pulse)
        return 0
    if args.challenge:
        from deploy.doctor.challenge import collect_tiles, judge_challenge

        if not 2 <= args.rounds <= MOST_ROUNDS:
            raise TilegateError(f"--rounds must be from 2 to {MOST_ROUNDS}.")
        tiles = collect_tiles(load_config(args.config), len(args.challenge), args.rounds)
        return _report(judge_challenge(tiles, args.challenge), args.json)
    from deploy.doctor.checks import examine

    return _report(examine(Machine(), args.config, args.model), args.json)


def _report(findings: Iterable[Finding], as_json: bool) -> int:
    levels: Counter[str] = Counter()
    for finding in findings:
        levels[finding.level] += 1
        print(msgspec.json.encode(finding).decode() if as_json else _as_text(finding), flush=True)
    if not as_json:
        print(f"\nok: {levels['ok']}, warnings: {levels['warn']}, failures: {levels['fail']}")
    return 1 if levels["fail"] else 0


def _as_text(finding: Finding) -> str:
    head = f"{finding.level.upper() if finding.remedy else finding.level:<5}{finding.check:<17}"
    margin, width = " " * len(head), max(60, shutil.get_terminal_size((110, 24)).columns - 1)
    wrapper = textwrap.TextWrapper(width, head, margin, break_long_words=False, break_on_hyphens=False)
    # A remedy is left in one piece, since it may be a command to copy.
    return wrapper.fill(finding.found) + (f"\n{margin}-> {finding.remedy}" if finding.remedy else "")
