"""Measures the whole daemon, as real processes on mock pins with the journal on. Tiles are synthetic.

python -m benchmarks.line [timing] [throughput] [strips] [memory] [--model FILE]
"""

import argparse
import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil

from edge import Inspector
from edge.daemon.control import Acknowledge, ask
from edge.sim.tiles import draw_tile, on_belt, write_tiles
from edge.terms.units import S
from tests.edge.daemon.running import EYE, Running, wait_for, write_line

FRAME = (1456, 1088)
TILE = (900, 900)
TILE_MM, GAP_MM, GATE_MM = 160, 40, 1000


def trained_model(folder: Path) -> Path:
    from training.data.dataset import read_dataset
    from training.learning.pipeline import train

    write_tiles(folder / "training", {"good": 36, "crack": 12, "stain": 12}, seed=1, size=TILE)
    (path := folder / "model.tilegate").write_bytes(train(read_dataset(folder / "training")).bundle.pack())
    return path


def frames(folder: Path, kinds: list[str], tile_size=TILE, frame_size=FRAME) -> list[Path]:
    """Colour frames, each with a turned tile. Few enough to stay decoded, since a camera decodes nothing."""
    rng, paths = np.random.default_rng(3), []
    for number, kind in enumerate(kinds):
        frame = on_belt(draw_tile(kind, rng, tile_size), frame_size, rng, turn_deg=rng.uniform(1, 4))
        paths.append(folder / f"frame{number}.bmp")
        cv2.imwrite(str(paths[-1]), frame)
    return paths


@contextlib.contextmanager
def line(
    model: Path, pictures: list[Path], tiles_per_s: float, rest=EYE, *, gate_mm=GATE_MM, changes=()
) -> Iterator[Running]:
    speed_mm_s = tiles_per_s * (TILE_MM + GAP_MM)
    changes = [
        ("speed_mm_s = 1000", f"speed_mm_s = {speed_mm_s}"),
        ("distance_mm = 1000", f"distance_mm = {gate_mm}"),
        ("pulse_ms = 20", "pulse_ms = 1"),
        ("run_up_s = 0", "run_up_s = 0.5"),
        ("[journal]\ncommit_s = 0.1", "[limits]\nuninspected_in_a_row = 1000000"),
        *changes,
    ]
    with tempfile.TemporaryDirectory() as folder:
        began_s = time.monotonic()
        with Running(write_line(Path(folder), model, pictures, rest, changes)) as daemon:
            status = wait_for(lambda: (status := daemon.status()) and status.model and status)
            daemon.ready_s = time.monotonic() - began_s
            if status.state == "fault":
                print("The first sweep was late at this speed; acknowledged.")
                acknowledge_all(daemon)
            time.sleep(2 + gate_mm / speed_mm_s)
            yield daemon


def acknowledge_all(daemon: Running) -> None:
    numbers = tuple(alarm.number for alarm in daemon.status().alarms)
    ask(daemon.config.runtime_folder, Acknowledge(alarms=numbers))


def cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def measure(daemon: Running, seconds: float) -> str:
    processes = {"controller": psutil.Process(daemon.process.pid), "vision": daemon.vision}
    before, used = daemon.status().counts, {name: cpu_s(process) for name, process in processes.items()}
    time.sleep(seconds)
    status = daemon.status()
    if status.state != "running":
        raise SystemExit(f"The line did not keep running:\n{daemon.output}")
    missed = status.counts.uninspected - before.uninspected
    inspected = status.counts.tiles - before.tiles - missed
    shares = ", ".join(f"{name} {(cpu_s(p) - used[name]) / seconds:.1%}" for name, p in processes.items())
    memory = sum(process.memory_full_info().pss for process in processes.values()) / 1e6
    return (
        f"{inspected / seconds:.1f} tiles/s inspected, {status.counts.passed - before.passed} passed, "
        f"{missed} uninspected; of a core: {shares}; PSS {memory:.0f} MB"
    )


def spread(errors_ns: list[int]) -> str:
    p50, p99, worst = np.percentile(np.abs(errors_ns), [50, 99, 100]) / 1e6
    return f"{len(errors_ns)} pulses, error p50 {p50:.3f} ms, p99 {p99:.3f} ms, worst {worst:.3f} ms"


def timing(model: Path, folder: Path) -> None:
    """Tiles come faster than the inspector can judge them, so that it fills a core."""
    pictures = frames(folder, ["crack"], (2000, 2000), (2912, 2176))
    with line(model, pictures, 60, gate_mm=6000) as daemon:
        began_ns = time.monotonic_ns()
        load = measure(daemon, 25)
        policy = "real-time" if os.sched_getscheduler(daemon.process.pid) & os.SCHED_FIFO else "ordinary"
        pulses = np.array(daemon.rises("gate:reject"))
        due = [at_ns + S // 2 for at_ns in daemon.rises("photo_eye") if began_ns < at_ns < pulses[-1] - S]
    ours = [pulses[np.abs(pulses - at_ns).argmin()] - at_ns for at_ns in due]
    print(f"timing, {policy} priority: {spread(ours)}\n  while {load}")

    # The usual way: one process, with a thread for each reject that sleeps until the tile is at the gate.
    inspector, pixels, errors, stop = Inspector(model), cv2.imread(str(pictures[0])), [], threading.Event()
    cv2.setNumThreads(1)

    def inspect() -> None:
        while not stop.is_set():
            inspector.inspect(pixels)

    def pulse(due_ns: int) -> None:
        time.sleep(max(0, due_ns - time.monotonic_ns()) / S)
        errors.append(time.monotonic_ns() - due_ns)

    threading.Thread(target=inspect).start()
    for _ in due:
        (last := threading.Thread(target=pulse, args=[time.monotonic_ns() + S // 2])).start()
        time.sleep(1 / 60)
    last.join()
    stop.set()
    ratio = np.percentile(errors, 99) / np.percentile(np.abs(ours), 99)
    print(f"sleep in a thread: {spread(errors)}; its p99 is {ratio:.1f} times ours")


def throughput(model: Path, folder: Path) -> None:
    pictures = frames(folder, ["good"] * 4 + ["crack"])
    for tiles_per_s in (60, 100):
        with line(model, pictures, tiles_per_s, gate_mm=100 * tiles_per_s) as daemon:
            print(
                f"1456x1088 colour, {tiles_per_s} a second: {measure(daemon, 10)}; ready in {daemon.ready_s:.2f} s"
            )


def strips(model: Path, folder: Path) -> None:
    """The vision process also draws each strip here, in place of copying it from the camera."""
    pictures = frames(folder, ["good"] * 4 + ["crack"])
    camera = f'mode = "line-scan"\ncolour = true\nmm_per_px = {TILE_MM / TILE[1]}\n'
    rest = f"{camera}{EYE}[encoder]\npin = 27\nmm_per_edge = 1\n"
    with line(model, pictures, 3, rest) as daemon:
        print(f"1456x96 colour strips, 536 a second, 600 encoder edges a second: {measure(daemon, 10)}")


def memory(model: Path, folder: Path) -> None:
    """Small pictures, so that 100,000 tiles take minutes."""
    pictures = frames(folder, ["good"] * 4 + ["crack"], (200, 200), (320, 280))
    small = [("speed_mm_s = 40000", "speed_mm_s = 10000"), ("tile_length_mm = 160", "tile_length_mm = 40")]
    small += [("gap_mm = 40", "gap_mm = 10"), ('pin_log = "pins.jsonl"', "")]
    with line(model, pictures, 200, gate_mm=5000, changes=small) as daemon:
        processes = [controller := psutil.Process(daemon.process.pid), daemon.vision]
        faults = 0
        for mark in (5000, *range(20_000, 100_001, 20_000)):
            while not (status := daemon.status()) or status.counts.tiles < mark:
                if status and status.state == "fault":
                    faults += 1
                    acknowledge_all(daemon)
                time.sleep(0.5)
            sizes = [process.memory_full_info().pss / 1e6 for process in processes]
            others = sum(p.memory_full_info().pss for p in controller.children() if p not in processes) / 1e6
            print(
                f"{status.counts.tiles:7,} tiles: PSS controller {sizes[0]:.1f} MB, vision {sizes[1]:.1f} MB, "
                f"other children {others:.1f} MB; {status.counts.uninspected} uninspected, {faults} faults",
                flush=True,
            )


def main() -> None:
    parts = {part.__name__: part for part in (timing, throughput, strips, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=["timing", "throughput", "strips"])
    parser.add_argument("--model", type=Path, help="default: train one on synthetic tiles")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = args.model.absolute() if args.model else trained_model(Path(folder))
        for name in args.parts:
            parts[name](model, Path(folder))


if __name__ == "__main__":
    main()
