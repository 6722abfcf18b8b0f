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

from benchmarks.peer import Cnn, use_one_core
from edge.features.catalogue import LOOKS, STEPS
from edge.features.learnt import MOST_KINDS
from edge.features.plan import Plan
from edge.model.runtime import Int8Map
from edge.sim.tiles import draw_tile, on_belt
from edge.vision.locate import locate
from training.data.extract import PLAIN_FEATURES
from training.learning.prices import TABLE, every_value, work_of
from training.maps.learner import starting_network
from training.maps.network import as_tflite

SIZES = ((200, 200), (400, 300), (1000, 800))
PLAN_US = 0.5
"""The plan's own bookkeeping for a step."""
DECIDE_US = 30.0
"""From feature values to a verdict, taken as a constant."""


def main() -> None:
    use_one_core()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    seen = defaultdict(list)
    networks = {name: _some_map(look.colour, rng) for name, look in LOOKS.items()}
    for size in SIZES:
        seen["cnn"].append((size[0] * size[1], Cnn(*size).time_ms(15) * 1000))
        colour = draw_tile("good", rng, size)
        for tile in (colour, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)):
            values = every_value(tile, networks)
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
    table["resize_map"] = [resize_map(rng), 0.0]
    table["in_a_plan"] = [in_a_plan(table, rng), 0.0]
    rows = ",\n".join(f"  {json.dumps(work)}: {json.dumps(price)}" for work, price in sorted(table.items()))
    Path(str(TABLE)).write_text(f"{{\n{rows}\n}}\n")
    print(rows)


def _some_map(colour: bool, rng: np.random.Generator) -> Int8Map:
    blocks = rng.integers(100, 200, (1, 24, 24, 48 if colour else 16), np.uint8)
    return Int8Map(as_tflite(starting_network(colour), blocks, MOST_KINDS))


def resize_map(rng: np.random.Generator) -> float:
    """What a map takes longer on a small picture of a size that it has not kept, in µs."""
    network, times = _some_map(False, rng), []
    for _ in range(100):
        blocks = np.zeros((1, *4 * rng.integers(8, 28, 2), 16), np.uint8)
        times.append(np.subtract(*repeat(partial(network, blocks), number=1, repeat=2)))
    return round(float(np.median(times)) * 1e6, 1)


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
