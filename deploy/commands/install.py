"""`tilegate deploy install`: from a blank Raspberry Pi OS to a running line."""

import argparse
from pathlib import Path

from deploy.install.installer import Installer
from deploy.install.kit import check_kit, pack_kit
from deploy.install.machine import Machine
from deploy.install.plan import add_plan_arguments, carry_out
from deploy.install.send import run_kit
from deploy.remote import add_ssh_arguments
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_plan_arguments(parser)
    parser.add_argument(
        "-c", "--config", type=Path, metavar="FILE", help="the line's, if the device has none yet"
    )
    parser.add_argument(
        "--model", type=Path, metavar="MODEL", help="the first model, if the device has none yet"
    )
    parser.add_argument("--kit", type=Path, metavar="FILE", help="install from this kit, without internet")
    parser.add_argument("--wheels", type=Path, help=argparse.SUPPRESS)  # A kit passes its own.
    add_ssh_arguments(parser, installed=False)


def run(args: argparse.Namespace) -> int:
    if args.host is not None:
        return _install_there(args)
    if args.kit:
        raise TilegateError(f"Name the Pi as USER@HOST. On the Pi itself, run: sudo python3 {args.kit}")
    installer = Installer(Machine(), args.wheels, args.config, args.model)
    if carry_out(installer.actions, installer.notes, args):
        print("\n".join(installer.outlook()))
    return 0


def _install_there(args: argparse.Namespace) -> int:
    from edge.config import load_config
    from edge.model.bundle import read_bundle

    words, files = ["install"], {}
    for option, path, check in (("config", args.config, load_config), ("model", args.model, read_bundle)):
        if path:
            check(path)
            files[f"{option}/{path.name}"] = path.read_bytes()
            words.append(f"--{option}={option}/{path.name}")
    if args.kit:
        check_kit(args.kit)
    return run_kit(args, args.kit.read_bytes() if args.kit else pack_kit(), words, files)
