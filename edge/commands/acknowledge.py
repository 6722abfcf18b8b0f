"""`tilegate acknowledge`: clears a latched fault, which lets the belt start again."""

import argparse

from edge.commands import status
from edge.daemon.control import Acknowledge, this_user

add_arguments = status.add_arguments


def run(args: argparse.Namespace) -> int:
    return status.carry_out(args, Acknowledge(who=this_user()))
