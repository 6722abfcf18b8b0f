"""Tiles of 4096x4096 through the whole daemon, beside the CNN. The pinholes are synthetic, on real marble.

python -m benchmarks.large [grey] [colour] [--keep FOLDER]

One model, trained on grey frames, judges both. A FOLDER that is filled already leaves only the timing to do.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import NamedTuple

import cv2
import numpy as np
import psutil

from benchmarks.line import cpu_s, line
from benchmarks.peer import Cnn, need_shared
from benchmarks.planted import write_frames
from edge import Verdict
from edge.daemon.control import GetTiles, ask_for_reply
from edge.daemon.heap import keep_memory_for
from edge.files.pictures import find_pictures, read_picture
from edge.model.model import Model
from edge.station.station import Station
from edge.terms.records import TileRecord
from tests.edge.console.lines import free_port
from tests.edge.daemon.running import EYE, Running, wait_for

TILE, FRAME = (4096, 4096), (4320, 4320)
LEARN = {"good": 60, "pinhole": 40}
TESTS = {"grey": {"good": 60, "pinhole": 40}, "colour": {"good": 12, "pinhole": 10}}
PINHOLE_EVERY = 10
SLOWER, SLOWEST_PER_S = 0.93, 2
"""After a run in which a tile was missed, the next has this share of its rate."""


class Run(NamedTuple):
    tiles_per_s: float
    records: list[TileRecord]
    diverted: list[bool]
    """As the virtual belt saw it."""
    peaks_mb: dict[str, float]
    cpu_ms: float
    """Of the vision process, for each tile."""


def peak_mb(pid: int) -> float:
    """The most that a process has had in memory, by the kernel's own count. Shared libraries count in full."""
    found = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[0]) * 1024 / 1e6 if found else 0.0


def drawn(folder: Path, folds: tuple[int, ...], counts: dict[str, int], colour: bool = False) -> Path:
    """Under another name until it is whole, so that no later run takes a part for all."""
    if not folder.exists():
        with TemporaryDirectory(dir=folder.parent) as draft:
            write_frames(Path(draft, "frames"), folds, counts, FRAME, TILE, colour).rename(folder)
    return folder


def trained(folder: Path) -> Path:
    """By `tilegate train` with its defaults, in one process."""
    model, note = folder / "model.tilegate", folder / "training.txt"
    if not note.exists():
        command = [sys.executable, "-m", "edge", "train", drawn(folder / "learn", (0, 1, 2), LEARN)]
        began_s, used_s, most_mb = time.monotonic(), os.times().children_user + os.times().children_system, 0
        process = subprocess.Popen(
            [*command, "-o", model], stdout=sys.stderr, env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
        )
        while process.poll() is None:
            most_mb = max(most_mb, peak_mb(process.pid))
            time.sleep(0.2)
        if process.returncode:
            raise SystemExit("Training failed.")
        used_s = os.times().children_user + os.times().children_system - used_s
        note.write_text(
            f"Trained on {sum(LEARN.values())} grey frames in {time.monotonic() - began_s:.0f} s "
            f"({used_s:.0f} s of CPU) and {most_mb:.0f} MB."
        )
    print(note.read_text())
    return model


def in_line(frames: Path) -> list[Path]:
    """Every pinhole once, each among good tiles, which come round again."""
    good, pinholes = (find_pictures(frames / "images" / kind) for kind in ("good", "pinhole"))
    passing = cycle(good)
    return [path for pinhole in pinholes for path in (*islice(passing, PINHOLE_EVERY - 1), pinhole)]


@contextlib.contextmanager
def in_memory(order: Sequence[Path]) -> Iterator[Path]:
    """A folder that shows those pictures in that order. As from a camera, none has to come from the disk."""
    with contextlib.ExitStack() as stack:
        folder, copies = Path(stack.enter_context(TemporaryDirectory())), {}
        for number, path in enumerate(order):
            if path not in copies:
                copy = stack.enter_context(os.fdopen(os.memfd_create(path.name), "wb", buffering=0))
                copy.write(path.read_bytes())
                copies[path] = f"/proc/{os.getpid()}/fd/{copy.fileno()}"
            (folder / f"{number:04}{path.suffix}").symlink_to(copies[path])
        yield folder


def race(model: Path, order: Sequence[Path]) -> tuple[dict[Path, Verdict], float]:
    """A line's verdict on each picture, with its time; and the CNN's ms, taken in turns with them."""
    station, cnn = Station(Model(model), on_line=True), Cnn(*TILE)
    verdicts, cnn_ms = {}, []
    for turn in np.array_split(np.array(list(dict.fromkeys(order))), 3):
        cnn_ms.append(cnn.time_ms(1))
        station.inspect(turn[0])  # The CNN too is run once before it is timed.
        verdicts |= {path: station.inspect(path) for path in turn}
    return verdicts, float(np.median(cnn_ms))


def settled(daemon: Running) -> Iterator[TileRecord]:
    """For as long as every tile gets its verdict in time."""
    count = 0
    while True:
        reply = ask_for_reply(daemon.config.runtime_folder, GetTiles(after=count))
        for record in reply.tiles:
            if record.cause or not record.verdict:
                return
            yield record
        if reply.status.state != "running":
            return
        count += len(reply.tiles)
        time.sleep(0.25)


def run_at(tiles_per_s: float, model: Path, pictures: Path, tiles: int) -> Run | None:
    """None if a tile was late or uninspected. The gate is five tiles on, so no longer queue can hide."""
    rest = f"width = {FRAME[0]}\nheight = {FRAME[1]}\n{EYE}[console]\nport = {free_port()}\n"
    with line(model, [], tiles_per_s, rest, changes=[('"pictures"', f'"{pictures}"')]) as daemon:
        began_s, used_s = time.monotonic(), cpu_s(daemon.vision)
        records = sorted(islice(settled(daemon), tiles), key=lambda record: record.number)
        if len(records) < tiles:
            print(f"  At {tiles_per_s:.1f} a second, tile {len(records) + 1} was missed.", flush=True)
            return None
        cpu_ms = (cpu_s(daemon.vision) - used_s) * 1000 / (time.monotonic() - began_s) / tiles_per_s
        wait_for(lambda: len(daemon.diverted()) >= tiles)
        controller = psutil.Process(daemon.process.pid)
        peaks_mb = {"controller": peak_mb(controller.pid)}
        for child in controller.children(recursive=True):
            peaks_mb[child.cmdline()[-2].rpartition(".")[2]] = peak_mb(child.pid)
        return Run(tiles_per_s, records, daemon.diverted()[:tiles], peaks_mb, cpu_ms)


def fastest_run(judging_ms: float, model: Path, order: Sequence[Path]) -> Run:
    """Down from the rate at which reading and judging alone would fill a core."""
    with in_memory(order) as pictures:
        reading_ms = 1000 * min(repeat(partial(read_picture, find_pictures(pictures)[0]), number=1))
        print(f"  In place of a camera, the daemon also decodes a file for each tile: {reading_ms:.0f} ms.")
        tiles_per_s = 1000 / (judging_ms + reading_ms)
        while not (run := run_at(tiles_per_s, model, pictures, len(order))):
            if (tiles_per_s := tiles_per_s * SLOWER) < SLOWEST_PER_S:
                raise SystemExit(f"The line does not keep up with {SLOWEST_PER_S} tiles a second.")
        return run


def marks_pinhole(verdict: Verdict, picture: Path) -> bool:
    """Whether the box of its first defect holds a pixel of the mask."""
    mask = read_picture(picture.parents[2] / "masks/pinhole" / f"{picture.stem}.png")
    return any(
        mask[top:bottom, left:right].any()
        for left, top, right, bottom in (d.box for d in verdict.defects[:1])
    )


def report(name: str, model: Path, frames: Path) -> None:
    order = in_line(frames)
    verdicts, cnn_ms = race(model, order)
    ms = np.mean([verdicts[path].ms for path in order])
    passing_ms, reject_ms = (
        np.median([each.ms for each in verdicts.values() if each.reject == side]) for side in (False, True)
    )
    print(
        f"{name}: {ms:.1f} ms from pixels to verdict (a pass {passing_ms:.1f}, a reject {reject_ms:.1f}). "
        f"The CNN takes {cnn_ms:.0f} ms: {cnn_ms / ms:.1f}x.",
        flush=True,
    )
    run = fastest_run(ms, model, order)
    if [record.verdict.score for record in run.records] != [verdicts[path].score for path in order]:
        raise SystemExit("The line's verdicts are not those of its pictures.")
    fates = {path: fate for path, *fate in zip(order, run.diverted, run.records, strict=True)}
    good, pinholes = ([path for path in fates if path.parent.name == kind] for kind in ("good", "pinhole"))
    diverted = {path: record.verdict for path, (taken, record) in fates.items() if taken}
    caught = [path for path in pinholes if path in diverted]
    each_mb = ", ".join(f"{process} {mb:.0f}" for process, mb in run.peaks_mb.items())
    print(
        f"  {run.tiles_per_s:.1f} tiles a second, {run.tiles_per_s * cnn_ms / 1000:.1f}x the CNN's rate: "
        f"{len(order)} tiles, none late or uninspected, {np.mean(run.diverted):.1%} diverted, "
        f"{sum(bool(record.picture) for record in run.records)} pictures kept; "
        f"vision takes {run.cpu_ms:.0f} ms of CPU a tile.\n"
        f"  Of {len(pinholes)} with a pinhole, {len(caught)} diverted and "
        f"{sum(marks_pinhole(diverted[path], path) for path in caught)} also marked there first. "
        f"Of {len(good)} good, {sum(path in diverted for path in good)} diverted.\n"
        f"  {sum(run.peaks_mb.values()):.0f} MB, the sum of each process's peak RSS: {each_mb}.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(TESTS))
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep 5 GB of pictures and the model there"
    )
    args = parser.parse_args()
    if unknown := set(args.parts) - set(TESTS):
        parser.error(f"there is no part {min(unknown)}")
    need_shared()
    cv2.setNumThreads(1)  # Both as in the vision process.
    keep_memory_for(FRAME[0] * FRAME[1])
    with TemporaryDirectory() as spare:
        folder = Path(args.keep or spare).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        model = trained(folder)
        print(
            f"Its maps: {', '.join(Model(model).maps) or 'none'}. One tile in {PINHOLE_EVERY} has a pinhole."
        )
        for name in args.parts:
            report(name, model, drawn(folder / name, (3, 4), TESTS[name], colour=name == "colour"))


if __name__ == "__main__":
    main()
