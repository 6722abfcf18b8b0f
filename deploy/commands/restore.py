"""`tilegate deploy restore`: from a blank card and a backup to the line that it was."""

import argparse
import contextlib
import os
import sys
from pathlib import Path

from deploy.backup import Placed, placed, read_backup, summary
from deploy.install.installer import Installer, example_config
from deploy.install.machine import Machine
from deploy.install.plan import add_plan_arguments, carry_out
from deploy.install.send import run_with_files
from deploy.places import CONFIG, PROGRAM, VENV
from deploy.remote import Host, add_ssh_arguments
from edge.cli import main
from edge.config import add_config_argument, load_config
from edge.daemon.control import GetStatus, ask
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError

KEPT = ".before-restore"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="as `deploy backup` wrote it")
    add_plan_arguments(parser)
    add_config_argument(parser)
    parser.add_argument(
        "--root", type=Path, default=Path("/"), metavar="FOLDER", help="such as a mounted card"
    )
    parser.add_argument(
        "--replace", action="store_true", help=f"replace files that differ, and keep each as *{KEPT}"
    )
    parser.add_argument(
        "--kit", type=Path, metavar="FILE", help="for a HOST that lacks tilegate and internet"
    )
    add_ssh_arguments(parser, installed=False)


def run(args: argparse.Namespace) -> int:
    members = read_backup(args.file)
    if args.host:
        return _restore_there(args)
    machine, config_path = Machine(args.root.absolute()), Path(os.path.normpath(args.config.absolute()))
    _check_stopped(machine.path(config_path))
    files = [file for file in placed(members, machine, config_path) if _content(file.path) != file.content]
    taken = [file.path for file in files if _content(file.path) not in (None, example_config().encode())]
    if taken and not args.replace:
        raise TilegateError(
            f"{taken[0]} exists, and is not as in the backup. Nothing has changed. Give --replace."
        )
    if args.dry_run:
        print("Would write:", *(file.path for file in files), sep="\n  ")
        return 0
    for file in files:
        _write(file, keep=file.path in taken)
    print(f"Restored {summary(members)}. The configuration is {machine.path(config_path)}.")
    if machine.path(config_path) == Path(CONFIG) and Path(VENV).exists():
        installer = Installer(machine)
        if carry_out(installer.actions, installer.notes, args):
            print("\n".join(installer.outlook()))
    return 0


def _restore_there(args: argparse.Namespace) -> int:
    host = Host.of(args.host, args)
    options = ["--dry-run"] * args.dry_run + ["--yes"] * args.yes
    if b"lacking" in host.run("sh", "-c", 'test -x "$0" || echo lacking', str(PROGRAM)):
        given = {"kit": args.kit, "port": args.port, "ssh-config": args.ssh_config}
        words = [f"--{name}={value}" for name, value in given.items() if value]
        if (status := main(["deploy", "install", args.host, *words, *options])) or args.dry_run:
            return status
    sys.stdout.flush()
    words = ["deploy", "restore", "backup.zip", f"--config={args.config}", f"--root={args.root}", *options]
    files = {"backup.zip": args.file.read_bytes()}
    return run_with_files(host, [str(PROGRAM), *words, *["--replace"] * args.replace], files)


def _check_stopped(config_path: Path) -> None:
    running = False
    with contextlib.suppress(TilegateError):
        running = bool(ask(load_config(config_path).runtime_folder, GetStatus()))
    if running:
        raise TilegateError("That line is running. Stop it first: `sudo systemctl stop tilegate`.")


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _write(file: Placed, keep: bool) -> None:
    umask = os.umask(0o002)  # The service and the next engineer share the folders of recipes.
    try:
        file.path.parent.mkdir(parents=True, exist_ok=True)
        os.umask(0o777 & ~file.mode)
        if keep:
            write_atomically(file.path.with_name(file.path.name + KEPT), file.path.read_bytes())
        write_atomically(file.path, file.content)
    finally:
        os.umask(umask)
