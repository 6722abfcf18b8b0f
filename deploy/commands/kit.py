"""`tilegate deploy kit`: one file that installs tilegate on a Pi without internet."""

import argparse
import tempfile
from pathlib import Path

from deploy.install.download import SYSTEMS, download_wheels
from deploy.install.kit import pack_kit
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("tilegate-kit.pyz"),
        metavar="FILE",
        help="default: %(default)s",
    )
    parser.add_argument("--os", choices=SYSTEMS, type=str.lower, help="for this release only (default: both)")
    parser.add_argument("--machine", choices=("aarch64", "x86_64"), default="aarch64", help="default: a Pi's")


def run(args: argparse.Namespace) -> int:
    if args.output.is_dir() or not args.output.parent.is_dir():
        raise TilegateError(f"{args.output} cannot be written. Name a file in a folder that exists.")
    with tempfile.TemporaryDirectory() as folder:
        for name in [args.os] if args.os else SYSTEMS:
            print(f"Downloading the libraries for {name.title()} on {args.machine}...", flush=True)
            download_wheels(SYSTEMS[name], args.machine, Path(folder))
        write_atomically(args.output, pack_kit(Path(folder).iterdir()))
    print(f"Wrote {args.output}, {args.output.stat().st_size / 1e6:.0f} MB. Install from it in either way:")
    print(f"  here       tilegate deploy install USER@HOST --kit {args.output}")
    print(f"  on the Pi  sudo python3 {args.output.name}")
    return 0
