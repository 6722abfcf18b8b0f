"""Refreshes `edge/features/prices.json`: for each kind of step, µs a call and ns an element."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from time import perf_counter
from timeit import repeat, timeit

import cv2
import numpy as np
from scipy.optimize import nnls

from edge.features.catalogue import STEPS
from edge.features.plan import Plan
from edge.sim.tiles import draw_tile, on_belt
from edge.vision.locate import locate
from training.data.extract import PLAIN_FEATURES
from training.learning.prices import TABLE, every_value, work_of

SIZES = ((200, 200), (400, 300), (1000, 800))
PLAN_US = 0.5
"""The plan's own bookkeeping for a step."""
DECIDE_US = 30.0
"""From feature values to a verdict, taken as a constant."""


def main() -> None:
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    seen = defaultdict(list)
    for size in SIZES:
        colour = draw_tile("good", rng, size)
        for tile in (colour, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)):
            values = every_value(tile)
            for name, step in STEPS.items():
                call, inputs, times = step.call, [values[source] for source in step.inputs], []
                for _ in range(3):
                    start = perf_counter()
                    call(*inputs)
                    times.append(perf_counter() - start)
                work, elements = work_of(name, values)
                seen[work].append((elements, np.median(times) * 1e6 + PLAN_US))
            frame = on_belt(tile, (size[0] * 6 // 5, size[1] * 6 // 5), rng, turn_deg=1)
            for work, picture in (("locate_cropped", tile), ("locate_on_belt", frame)):
                seen[work].append(
                    (picture.size, np.median(repeat(lambda p=picture: locate(p), number=1)) * 1e6)
                )
    table = {"decide": [DECIDE_US, 0.0]} | {work: _fit(np.array(points)) for work, points in seen.items()}
    table["in_a_plan"] = [in_a_plan(table, rng), 0.0]
    rows = ",\n".join(f"  {json.dumps(work)}: {json.dumps(price)}" for work, price in sorted(table.items()))
    Path(str(TABLE)).write_text(f"{{\n{rows}\n}}\n")
    print(rows)


def in_a_plan(table: dict[str, list[float]], rng: np.random.Generator) -> float:
    """How much longer steps take one after another, on a new tile each time, than alone with warm caches."""
    ratios = []
    for size in SIZES[:2]:
        tiles = [draw_tile("good", rng, size) for _ in range(30)]
        values = every_value(tiles[0])
        for _ in range(10):
            plan = Plan(rng.choice(PLAIN_FEATURES, 20).tolist())
            alone_us = sum(
                table[work][0] + table[work][1] * n / 1000
                for work, n in (work_of(step, values) for step in plan.steps)
            )
            ratios.append(
                np.median([timeit(partial(plan, tile), number=1) for tile in tiles]) * 1e6 / alone_us
            )
    return round(float(np.median(ratios)), 2)


def _fit(points: np.ndarray) -> list[float]:
    """The line through the median at each size, with errors taken as shares so that small sizes count."""
    sizes = np.unique(points[:, 0])
    times = np.array([np.median(points[points[:, 0] == size, 1]) for size in sizes])
    if len(sizes) == 1:
        return [round(times[0], 1), 0.0]
    call_us, element_ns = nnls(
        np.c_[np.ones(len(sizes)), sizes / 1000] / times[:, None], np.ones(len(sizes))
    )[0]
    return [round(call_us, 1), round(element_ns, 3)]


if __name__ == "__main__":
    main()
