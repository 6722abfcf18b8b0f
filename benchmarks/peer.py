"""The CNN that tilegate is timed against, and the real data beside the checkout."""

import csv
import os
from pathlib import Path
from time import perf_counter

import numpy as np

from edge.model.runtime import tflite

SHARED = Path(__file__).resolve().parents[2] / "shared"


def need_shared() -> None:
    if not SHARED.is_dir():
        raise SystemExit(f"This benchmark needs the real tiles and the CNN in {SHARED}.")


def use_one_core() -> None:
    need_shared()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def fixed_folds(name: str) -> np.ndarray:
    with (SHARED / "data" / name / "labels.csv").open() as file:
        return np.array([int(row["fold"]) for row in csv.DictReader(file)])


class Cnn:
    """MobileNetV3-small in float on one thread. Only `invoke` is timed."""

    def __init__(self, width: int, height: int) -> None:
        self._interpreter = tflite.Interpreter(
            str(SHARED / "peers/mobilenetv3-small-timing.tflite"), num_threads=1
        )
        source = self._interpreter.get_input_details()[0]["index"]
        self._interpreter.resize_tensor_input(source, [1, height, width, 3])
        self._interpreter.allocate_tensors()
        self._interpreter.set_tensor(
            source, np.random.default_rng(0).random((1, height, width, 3), np.float32)
        )

    def time_ms(self, runs: int) -> float:
        self._interpreter.invoke()
        times = []
        for _ in range(runs):
            start = perf_counter()
            self._interpreter.invoke()
            times.append(perf_counter() - start)
        return float(np.median(times)) * 1000
