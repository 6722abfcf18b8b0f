"""`tilegate demo`: synthetic tiles, training and a virtual belt in one go."""

import argparse
import shlex
import sys
from collections import Counter
from pathlib import Path

from edge.cli import main
from edge.sim.simulation import TileLog, simulate
from edge.sim.tiles import DEFECTS, write_tiles
from edge.terms.errors import TilegateError

TRAINING = {"good": 100, **dict.fromkeys(DEFECTS, 20)}
BELT = {"good": 150, **dict.fromkeys(DEFECTS, 10)}
MARKER = ".tilegate-demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("demo-output"),
        metavar="FOLDER",
        help="default: demo-output",
    )
    parser.add_argument(
        "--faces",
        type=int,
        default=0,
        choices=range(9),
        metavar="N",
        help="print the tiles with N veined faces",
    )


def run(args: argparse.Namespace) -> int:
    folder = args.output
    if folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise TilegateError(f"{folder} holds files that are not the demo's. Name another folder with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    model, belt = folder / "demo.tilegate", folder / "belt"

    print(
        f"1. Drawing synthetic ceramic tiles in {folder}. They show the product, and prove nothing about accuracy."
    )
    write_tiles(folder / "training", TRAINING, seed=1, faces=args.faces)
    write_tiles(belt, BELT, seed=2, faces=args.faces)
    print(f"\n2. Training on {sum(TRAINING.values())} of them.", flush=True)
    if status := main(["train", "-o", str(model.absolute()), str((folder / "training").absolute())]):
        return status

    print(f"\n3. Sending {sum(BELT.values())} others down a virtual belt.", flush=True)
    tiles: list[TileLog] = []
    summary = simulate(model, belt, on_tile=tiles.append)
    diverted = Counter(Path(tile.file).parent.name for tile in tiles if tile.diverted)
    for kind, count in BELT.items():
        print(f"  {kind:10} {diverted[kind]:3} of {count:3} diverted")
    print(
        f"  {summary.uninspected} uninspected, {summary.misrouted} misrouted, {summary.passed_unproven} passed unproven"
    )

    command = Path(sys.executable).with_name("tilegate")
    if command.is_relative_to(Path.cwd()):
        command = command.relative_to(Path.cwd())
    words = [command if command.exists() else "tilegate", "simulate", model, belt, "--console", 8080]
    print(
        f"\nThe report is {model.with_suffix('.html')}. To open the operator's console at http://localhost:8080:"
    )
    print(f"  {shlex.join(map(str, words))}")
    return 0
