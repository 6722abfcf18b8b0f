"""`tilegate deploy uninstall`: removes tilegate, and keeps what the user made unless told otherwise."""

import argparse

from deploy.install.kit import pack_kit
from deploy.install.machine import Machine
from deploy.install.plan import add_plan_arguments, carry_out
from deploy.install.send import run_kit
from deploy.install.uninstaller import uninstall_actions
from deploy.places import CONFIG, STATE
from deploy.remote import add_ssh_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_plan_arguments(parser)
    parser.add_argument("--purge", action="store_true", help="also delete configuration, models and journal")
    add_ssh_arguments(parser, installed=False)


def run(args: argparse.Namespace) -> int:
    if args.host is not None:
        return run_kit(args, pack_kit(), ["uninstall"] + ["--purge"] * args.purge, {})
    kept = "apt's packages" if args.purge else f"{CONFIG.parent}, {STATE}, their user, and apt's packages"
    actions = uninstall_actions(Machine(), args.purge)
    carry_out(actions, [f"Kept: {kept}."] if actions else [], args)
    return 0
