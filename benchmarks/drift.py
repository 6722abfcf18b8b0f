"""How early the drift watch speaks, and that it keeps quiet on a steady line. Real photos, real models.

python -m benchmarks.drift magnetic-tile|marble-grades [MODEL]

Without a model it trains one on folds 2 to 4, which takes minutes. The belt carries folds 0 and 1.
"""

import csv
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from time import process_time
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.peer import SHARED, fixed_folds
from edge import Inspector, Verdict
from edge.files.pictures import read_picture
from edge.line.drift import DriftWatch
from edge.model.bundle import Bundle
from edge.model.signs import signs_of
from edge.sim.wear import WEARS, Wear
from edge.station.station import Station

PASSING = {"magnetic-tile": ["good"], "marble-grades": ["A"]}
DAY_TILES = 259_200
"""Three a second."""
DAYS = 3
STEADY_TILES = 3000
LEVELS = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1)
RAMPS = (50_000, 5000)
"""Tiles from no fault to its full strength."""
FALL = 0.03
"""Yield has fallen when this share of the good tiles is lost, beyond those of a sound line."""
SEEDS = 5


class Photo(NamedTuple):
    pixels: np.ndarray
    label: str
    group: str
    good: bool


def read_photos(name: str) -> list[Photo]:
    folder = SHARED / "data" / name
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["fold"]) < 2]
    return [
        Photo(read_picture(folder / row["file"]), row["label"], row["group"], row["label"] in PASSING[name])
        for row in rows
    ]


def judge(inspector: Inspector, pictures: Iterable[np.ndarray]) -> list[Verdict]:
    return list(map(Station(inspector.model, on_line=True).inspect, pictures))


def belt(photos: Sequence[Photo], rng: Random) -> Iterator[int]:
    """Photos of one tile or slab in a run, 5% stray defects, and up to 200 of one kind every 2,000 tiles or so."""
    groups: dict[str, list[int]] = {}
    for number, photo in enumerate(photos):
        groups.setdefault(photo.group if photo.good else "", []).append(number)
    bad, runs = groups.pop(""), list(groups.values())
    while True:
        for number in rng.choice(runs):
            yield number
            if rng.random() < 0.05:
                yield rng.choice(bad)
            if rng.random() < 1 / 2000:
                label = photos[rng.choice(bad)].label
                yield from rng.choices([n for n in bad if photos[n].label == label], k=rng.randint(20, 200))


def alarms(inspector: Inspector, verdicts: Iterable[Verdict]) -> Iterator[tuple[int, str]]:
    """The number of the tile that raised each, and its cause."""
    watch = DriftWatch(signs_of(inspector.manifest, inspector.model.describe))
    for number, verdict in enumerate(verdicts):
        before = watch.drift
        watch.add(verdict)
        if watch.drift and watch.drift != before:
            yield number, watch.drift.cause


class Worsening:
    """The photos under one fault, judged at each level."""

    def __init__(
        self, inspector: Inspector, photos: Sequence[Photo], wear: Wear, levels: Sequence[float] = LEVELS
    ) -> None:
        self._inspector, self._photos, self._levels = inspector, photos, levels
        self._judged = [judge(inspector, (wear(photo.pixels, level) for photo in photos)) for level in levels]

    def fall(self, share: float = FALL) -> float | None:
        """The level at which yield falls."""
        good = [photo.good for photo in self._photos]
        rejected = np.array([[tile.reject for tile in tiles] for tiles in self._judged])[:, good].mean(axis=1)
        lost = np.maximum.accumulate(rejected) - rejected[0]
        return float(np.interp(share, lost, self._levels)) if lost[-1] >= share else None

    def first_alarm(self, ramp: int, seed: int) -> tuple[int, str]:
        """In tiles from the fault's beginning. A tile between two levels gets either, by chance."""
        rng, last = Random(seed), len(self._levels) - 1
        steps = np.interp(np.arange(-STEADY_TILES, ramp) / ramp, self._levels, range(last + 1)).tolist()
        verdicts = (
            self._judged[min(int(step + rng.random()), last)][number]
            for step, number in zip(steps, belt(self._photos, rng), strict=False)
        )
        number, cause = next(alarms(self._inspector, verdicts), (len(steps), "nothing"))
        return number - STEADY_TILES, cause


def main(name: str, model: str | None = None) -> None:
    inspector, photos = Inspector(Path(model) if model else _train(name)), read_photos(name)
    sound, began_s, raised = judge(inspector, (photo.pixels for photo in photos)), process_time(), 0
    for day in range(DAYS):
        tiles = islice(belt(photos, Random(f"day {day}")), DAY_TILES)
        raised += len(list(alarms(inspector, (sound[number] for number in tiles))))
    us = (process_time() - began_s) / DAYS / DAY_TILES * 1e6
    print(f"{name}: {raised} alarms in {DAYS} steady days of {DAY_TILES:,} tiles, at {us:.0f} us a tile")
    print("Tiles from the fault's beginning: the median alarm (the latest), and the fall in yield")
    for fault, wear in WEARS.items():
        if fault == "tint" and photos[0].pixels.ndim == 2:
            continue
        worsening, cells, causes = Worsening(inspector, photos, wear), [], Counter[str]()
        fall = worsening.fall()
        for ramp in RAMPS:
            numbers, named = zip(*(worsening.first_alarm(ramp, seed) for seed in range(SEEDS)), strict=True)
            causes.update(named)
            cells += [
                f"{median(numbers):,} ({max(numbers):,})",
                "never" if fall is None else f"{fall * ramp:,.0f}",
            ]
        print(f"| {fault} | {dict(causes)} | {' | '.join(cells)} |", flush=True)


def _train(name: str) -> Bundle:
    from training.data.dataset import read_dataset
    from training.learning.pipeline import Options, train

    tiles = read_dataset(SHARED / "data" / name).take(np.flatnonzero(fixed_folds(name) >= 2))
    return train(tiles, Options(pass_classes=PASSING[name])).bundle


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if not (SHARED.is_dir() and len(sys.argv) in (2, 3) and sys.argv[1] in PASSING):
        raise SystemExit(f"{__doc__}It needs the real tiles in {SHARED}.")
    main(*sys.argv[1:])
