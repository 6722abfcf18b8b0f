"""`tilegate deploy backup`: all that a new card needs, in one file."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from deploy.backup import is_backup, pack_backup, read_backup, summary
from deploy.hosts import device, fetch_zip, line_here
from deploy.remote import add_ssh_arguments
from edge.config import add_config_argument
from edge.files.writing import check_destination, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="such as line1.zip")
    parser.add_argument("host", nargs="?", metavar="HOST", help="as for ssh (default: this computer)")
    add_config_argument(parser)
    add_ssh_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.file == Path("-"):
        sys.stdout.buffer.write(pack_backup(args.config, line_here(args)))
        return 0
    check_destination(args.file, "a backup", is_backup)
    if args.host:
        content = fetch_zip(device(args.host, args), "deploy", "backup", "-")
    else:
        content = pack_backup(args.config, line_here(args))
    # Read back before it replaces an earlier one.
    with tempfile.TemporaryDirectory() as folder:
        (fetched := Path(folder, args.file.name)).write_bytes(content)
        members = read_backup(fetched)
    umask = os.umask(0o077)
    try:
        write_atomically(args.file, content)
    finally:
        os.umask(umask)
    print(f"{args.file} holds {summary(members)}. Keep it as you would a password.")
    return 0
