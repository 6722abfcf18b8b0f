"""Sends a kit to a device, and runs it there as root."""

import argparse
import io
import sys
import tarfile

from deploy.remote import SSH_FAILED, Host
from edge.terms.errors import TilegateError

KIT = "tilegate-kit.pyz"
_RECEIVE = """
folder=$(mktemp -d /var/tmp/tilegate.XXXXXX) || exit
tar -xmC "$folder" || { rm -rf "$folder"; exit 1; }
echo "$folder"
"""
_RUN = """
cd "$1" && shift || exit
trap 'rm -rf "$PWD"' EXIT; trap 'exit 1' HUP INT TERM
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo "$@"
"""


def run_kit(args: argparse.Namespace, kit: bytes, words: list[str], files: dict[str, bytes]) -> int:
    words = ["/usr/bin/python3", "-I", KIT, *words] + ["--dry-run"] * args.dry_run + ["--yes"] * args.yes
    return run_with_files(Host.of(args.host, args), words, {KIT: kit, **files})


def run_with_files(host: Host, words: list[str], files: dict[str, bytes]) -> int:
    """As root, in a folder that holds `files` until the command ends."""
    parcel = io.BytesIO()
    with tarfile.open(fileobj=parcel, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    print(f"Sending {parcel.tell() / 1e6:.1f} MB to {host.name}...", flush=True)
    # The last line, since a shell's start-up files may print too.
    folder = host.run("sh", "-c", _RECEIVE, stdin=parcel.getvalue()).decode(errors="replace").splitlines()[-1]
    status = host.converse("sh", "-c", _RUN, "sh", folder, *words, terminal=sys.stdin.isatty())
    if status == SSH_FAILED:
        raise TilegateError(
            f"The connection to {host.name} broke. Run this again: it goes on where it stopped."
        )
    return status
