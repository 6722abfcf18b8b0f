"""`tilegate trial`: judge and record tiles without moving a gate."""

import argparse

from edge.commands import status
from edge.daemon.control import SetTrial, this_user


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("switch", choices=["on", "off"])
    status.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return status.carry_out(args, SetTrial(on=args.switch == "on", who=this_user()))
