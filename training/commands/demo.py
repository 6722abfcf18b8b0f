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
MM_PER_PX = 0.5
RULES = """# Defects that no rule allows are rejected.
grades = ["first", "second"]

[[allow]]
grade = "second"
kind = "pinhole"
max_length_mm = 3
max_count = 2
"""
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
    write_tiles(folder / "training", TRAINING, seed=1, faces=args.faces, masks=True)
    write_tiles(belt, BELT, seed=2, faces=args.faces)
    print(f"\n2. Training on {sum(TRAINING.values())} of them.", flush=True)
    if status := main(["train", "-o", str(model.absolute()), str((folder / "training").absolute())]):
        return status

    rules, marked = folder / "demo.rules.toml", folder / "marked"
    rules.write_text(RULES)
    grading = [f"--rules={rules}", "--mm-per-px", str(MM_PER_PX)]
    print(f"\n3. Grading by {rules}: a second grade may have two pinholes of up to 3 mm.", flush=True)
    samples = [str(belt / kind / f"synthetic-{number:04}.png") for number, kind in enumerate(BELT)]
    if status := main(["classify", *grading, f"--marked={marked}", "--", str(model), *samples]):
        return status
    print(f"The defects are marked on the pictures in {marked}.")

    print(f"\n4. Sending {sum(BELT.values())} tiles down a virtual belt.", flush=True)
    tiles: list[TileLog] = []
    summary = simulate(model, belt, rules=rules, mm_per_px=MM_PER_PX, on_tile=tiles.append)
    lanes = Counter((Path(tile.file).parent.name, tile.gate) for tile in tiles)
    for kind, count in BELT.items():
        first, second, rejected = (lanes[kind, gate] for gate in ("", "grade second", "reject"))
        print(f"  {count:3} {kind:10} {first:3} first, {second:3} second, {rejected:3} rejected")
    print(
        f"  {summary.uninspected} uninspected, {summary.misrouted} misrouted, {summary.passed_unproven} passed unproven"
    )

    command = Path(sys.executable).with_name("tilegate")
    if command.is_relative_to(Path.cwd()):
        command = command.relative_to(Path.cwd())
    words = [
        command if command.exists() else "tilegate",
        "simulate",
        model,
        belt,
        *grading,
        "--console",
        8080,
    ]
    print(
        f"\nThe report is {model.with_suffix('.html')}. To open the operator's console at http://localhost:8080:"
    )
    print(f"  {shlex.join(map(str, words))}")
    return 0
