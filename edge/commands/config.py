"""`tilegate config`: prints a commented configuration to start from, or checks one."""

import argparse
from importlib.resources import files
from pathlib import Path

from edge.config import load_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="check this file, and list its pins"
    )


def run(args: argparse.Namespace) -> int:
    if args.file is None:
        print(files("edge.config").joinpath("line.toml").read_text(), end="")
        return 0
    config = load_config(args.file)
    print(f"{args.file} is valid: {config.camera.mode.name} mode, {'mock' if config.mock else 'real'} pins.")
    for direction, pins in (("in", config.inputs), ("out", config.outputs)):
        for name, (pin, high) in pins.items():
            print(f"GPIO {pin:<2}  {direction:3}  active {'high' if high else 'low ':4}  {name}")
    return 0
