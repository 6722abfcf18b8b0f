"""Times the model on this computer, and works out from that what the line can do."""

import math
import statistics
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from deploy.doctor.findings import Finding, fail, ok, warn
from edge.config import Config
from edge.files.pictures import find_pictures, read_picture
from edge.sim.tiles import on_belt
from edge.station.optics import Optics
from edge.station.station import Station
from edge.terms.verdict import Verdict
from edge.vision.located import Located

RUNS = 40
VIEW_FILLED = 0.8
"""The most of the view, each way, that a tile is taken to fill."""
MARGIN = 2
"""An inspection may take this many times its measured time: it may have to wait for the tile before."""
SHARP_PX, SMEARED_PX = 1.0, 3.0


class Timing(NamedTuple):
    usual_ms: float
    slow_ms: float
    """Nineteen inspections in twenty take less."""
    of: str


def time_inspection(config: Config, station: Station, golden: np.ndarray) -> Timing:
    """From a frame to its verdict, by the daemon's own steps and on one thread, as there."""
    cv2.setNumThreads(1)
    if paths := find_pictures(Path(config.camera.folder))[:8] if config.camera.gives_files else []:
        works = [partial(station.inspect, read_picture(path)) for path in paths]
        of = "the folder's pictures"
    else:
        frame, tile = _draw_frame(config, station.optics, golden)
        works = [partial(_inspect_frame, station, frame, tile)]
        of = f"a tile of {tile.shape[1]}x{tile.shape[0]} px"
    times_ms = []
    for work in islice(cycle(works), RUNS + 1):
        start = time.perf_counter()
        work()
        times_ms.append((time.perf_counter() - start) * 1000)
    warm = sorted(times_ms[1:])
    return Timing(statistics.median(warm), warm[int(0.95 * (RUNS - 1))], of)


def _inspect_frame(station: Station, frame: np.ndarray, tile: np.ndarray) -> Verdict:
    optics = station.optics
    (optics.see_corrected if optics.camera.mode.strips else optics.see)(frame)
    # Judged whether or not it was found, which on a belt unlike the calibrated one it may not be.
    return station.judge(Located(tile))


def _draw_frame(config: Config, optics: Optics, golden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    camera = config.camera
    side = config.belt.tile_length_mm / optics.mm_per_px if optics.mm_per_px else math.inf
    view = camera.width, round(side / VIEW_FILLED) if camera.mode.strips else camera.height
    across = config.size.width_mm / optics.mm_per_px if config.size and optics.mm_per_px else side
    sides = (side, across) if camera.sideways else (across, side)
    size = [max(1, round(min(wanted, VIEW_FILLED * room))) for wanted, room in zip(sides, view, strict=True)]
    tile = cv2.resize(golden, size)
    if camera.colour != (tile.ndim == 3):
        tile = cv2.cvtColor(tile, cv2.COLOR_GRAY2BGR if camera.colour else cv2.COLOR_BGR2GRAY)
    belt = 20 if tile.mean() > 100 else 230
    return on_belt(tile, view, np.random.default_rng(0), turn_deg=2, belt_level=belt), tile


def check_rate(config: Config, timing: Timing) -> Finding:
    belt = config.belt
    touching = 60 * belt.speed_mm_s / belt.tile_length_mm
    judged = min(60_000 / timing.usual_ms, 60e9 / config.camera.period_ns)
    figures = {"inspection_ms": timing.usual_ms, "tiles_per_minute": min(touching, judged)}
    found = (
        f"{timing.usual_ms:.1f} ms for {timing.of}. Camera and model can take {judged:.0f} tiles a minute, "
        f"and the belt carries at most {touching:.0f}."
    )
    if judged >= touching:
        return ok("rate", found, **figures)
    gap_mm = math.ceil(60 * belt.speed_mm_s / judged - belt.tile_length_mm)
    return warn(
        "rate", found, f"Keep tiles {gap_mm} mm apart, slow the belt, or train a faster model.", **figures
    )


def check_first_gate(config: Config, timing: Timing) -> Finding:
    belt, camera = config.belt, config.camera
    # The nearest frame may be half a period late, and takes another to read out and one to be processed.
    verdict_ms = 2.5 * camera.period_ns / 1e6 + MARGIN * timing.slow_ms
    verdict_mm = camera.mode.complete_mm(belt) + belt.speed_mm_s * verdict_ms / 1000
    gate = min(config.gates, key=lambda gate: gate.distance_mm - belt.speed_mm_s * gate.lead_ms / 1000)
    needed_mm = math.ceil(verdict_mm + belt.speed_mm_s * gate.lead_ms / 1000)
    found = f"`{gate.name}` is at {gate.distance_mm:g} mm, and needs {needed_mm} mm."
    if gate.distance_mm >= needed_mm:
        return ok("first gate", found, needed_mm=needed_mm)
    remedy = f"Move it {math.ceil(needed_mm - gate.distance_mm)} mm further down the belt, or slow the belt."
    return fail("first gate", f"{found} Verdicts would come too late.", remedy, needed_mm=needed_mm)


def blur_mm(config: Config) -> float:
    return config.belt.speed_mm_s * config.camera.exposure_us / 1e6


def check_blur(config: Config, mm_per_px: float) -> Finding:
    blur_px = blur_mm(config) / mm_per_px
    found = f"{blur_px:.1f} px: the belt moves {blur_mm(config):.2f} mm in {config.camera.exposure_us} µs."
    if round(blur_px, 1) <= SHARP_PX:
        return ok("motion blur", found, blur_px=blur_px)
    exposure_us = int(config.camera.exposure_us * SHARP_PX / blur_px)
    remedy = (
        f"Set exposure_us = {exposure_us} with {blur_px / SHARP_PX:.1f} times the light, or slow the belt."
    )
    return (warn if blur_px <= SMEARED_PX else fail)("motion blur", found, remedy, blur_px=blur_px)
