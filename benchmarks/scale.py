"""Each command as a user runs it, on the usual input and on ten times that: seconds and peak memory.

python -m benchmarks.scale [tiles] [pictures] [table] [recipes] [marks]

The last two take the model and the tiles that `make demo` leaves.
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import cv2
import numpy as np

from benchmarks.parts import Row, run_parts
from benchmarks.peer import SHARED
from edge.files.pictures import find_pictures
from edge.sim.tiles import draw_tile
from tests.edge.daemon.running import write_line

DEMO = Path("demo-output").absolute()
PYTHON = "import sys; from edge import Inspector; Inspector(sys.argv[1]).inspect(sys.argv[2])"


def timed(*words: object) -> str:
    start = perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    # Read while it lives: the figure that `wait` gives would include this process's own memory.
    peak_kb, status = 0, Path(f"/proc/{process.pid}/status")
    while process.poll() is None:
        peak_kb = max([peak_kb, *map(int, re.findall(r"VmHWM:\s*(\d+)", status.read_text()))])
        sleep(0.02)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(map(str, words))}")
    return f"{perf_counter() - start:.2f} s, {peak_kb // 1024} MB"


def compare(title: str, make: Callable[[Path, int], Path]) -> Iterator[Row]:
    results: dict[str, list[str]] = {}
    for times in (1, 10):
        with TemporaryDirectory() as folder:
            data, model = make(Path(folder), times), Path(folder, "m.tilegate")
            commands = {"train": [data, "-o", model], "classify": [model, data], "evaluate": [model, data]}
            if data.is_dir():
                commands["simulate"] = [model, data]
            for command, words in commands.items():
                results.setdefault(f"`{command}`", []).append(timed("-m", "edge", command, *words))
            if data.is_dir():
                results.setdefault("Python, load and one tile", []).append(
                    timed("-c", PYTHON, model, find_pictures(data)[0])
                )
    for command, (usual, tenfold) in results.items():
        yield f"{title}: {command}", usual, tenfold


def tiles() -> Iterator[Row]:
    def linked(folder: Path, times: int) -> Path:
        for photo in find_pictures(SHARED / "data/magnetic-tile/images"):
            (folder / "data" / photo.parent.name).mkdir(parents=True, exist_ok=True)
            for copy in range(times):
                (folder / "data" / photo.parent.name / f"{copy}-{photo.name}").symlink_to(photo)
        return folder / "data"

    return compare("1,344 and 13,440 tiles", linked)


def pictures() -> Iterator[Row]:
    def drawn(folder: Path, times: int) -> Path:
        rng = np.random.default_rng(0)
        for kind in ("good", "crack"):
            (folder / "data" / kind).mkdir(parents=True)
            for number in range(12):
                tile = draw_tile(kind, rng, (1264, 950) if times == 1 else (4000, 3000))
                cv2.imwrite(str(folder / "data" / kind / f"{number}.jpg"), tile)
        return folder / "data"

    return compare("24 pictures of 1.2 and 12 megapixels", drawn)


def table() -> Iterator[Row]:
    def written(folder: Path, times: int) -> Path:
        values = np.random.default_rng(0).normal(size=(10_000 * times, 40))
        with (folder / "table.csv").open("w") as file:
            print(*(f"c{column}" for column in range(40)), "label", sep=",", file=file)
            for row in values.round(4).tolist():
                print(*row, "good" if sum(row[:4]) < 1 else "bad", sep=",", file=file)
        return folder / "table.csv"

    return compare("10,000 and 100,000 rows of 40", written)


def at_both_sizes(title: str, commands: Callable[[Path, int], dict[str, list[object]]]) -> Iterator[Row]:
    if not (DEMO / "demo.tilegate").exists():
        raise SystemExit("Run `make demo` first.")
    results: dict[str, list[str]] = {}
    for times in (1, 10):
        with TemporaryDirectory() as folder:
            for name, words in commands(Path(folder), times).items():
                results.setdefault(name, []).append(timed("-m", "edge", *words))
    return ((f"{title}: `{name}`", *both) for name, both in results.items())


def recipes() -> Iterator[Row]:
    def commands(folder: Path, times: int) -> dict[str, list[object]]:
        (folder / "models").mkdir()
        for number in range(20 * times):
            shutil.copy(DEMO / "demo.tilegate", folder / f"models/{number}.tilegate")
        (settings := folder / "own.toml").write_text("[belt]\ntile_length_mm = 300")
        on_line = {
            "recipe list": [],
            "recipe show": [1],
            "recipe use": [1],
            "recipe set": [1, settings],
            "recipe copy": [1, "twin"],
            "recipe export": [1, folder / "out.tilegate"],
            "deploy push": [folder / "out.tilegate", "--recipe=new"],
            "deploy backup": [folder / "line.zip"],
        }
        config = ["--config", write_line(folder, "models/0.tilegate", [])]
        restore = ["deploy", "restore", folder / "line.zip", "--root", folder / "root"]
        return {name: [*name.split(), *words, *config] for name, words in on_line.items()} | {
            "deploy restore": restore
        }

    return at_both_sizes("20 and 200 recipes", commands)


def marks() -> Iterator[Row]:
    def commands(folder: Path, times: int) -> dict[str, list[object]]:
        for copy in range(times):
            shutil.copytree(DEMO / "belt", folder / "tiles" / str(copy))
        words = [
            DEMO / "demo.tilegate",
            folder / "tiles",
            "--rules",
            DEMO / "demo.rules.toml",
            "--mm-per-px=0.5",
        ]
        return {
            "classify --rules": ["classify", *words],
            "classify --marked": ["classify", *words, "--marked", folder / "marked"],
            "simulate --rules": ["simulate", *words, "--journal", folder / "journal"],
            "replay --rules": ["replay", folder / "journal", "--rules", DEMO / "demo.rules.toml"],
        }

    return at_both_sizes("200 and 2,000 tiles", commands)


if __name__ == "__main__":
    run_parts(tiles, pictures, table, recipes, marks, headings=("Usual", "Ten times"))
