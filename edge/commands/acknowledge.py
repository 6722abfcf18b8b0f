"""`tilegate acknowledge`: ends an alarm that a person has seen to. After a fault, the belt may then start."""

import argparse

from edge.commands import status
from edge.daemon.control import Acknowledge, this_user


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "alarms", type=int, nargs="*", metavar="NUMBER", help="the alarm's, as `tilegate status` shows it"
    )
    status.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return status.carry_out(args, Acknowledge(alarms=tuple(args.alarms), who=this_user()))
