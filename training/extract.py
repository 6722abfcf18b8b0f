"""Measures many pictures in parallel, with the device's own code."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from joblib import Parallel, cpu_count, delayed

from edge.features import kernels
from edge.features.catalogue import FEATURES, REFERENCES
from edge.features.plan import Plan
from edge.pictures import read_picture
from edge.progress import progress
from edge.vision.locate import locate
from training.repeats import fingerprint

BATCH = 8
WORTH_A_PROCESS = 100
"""Fewer pictures are done before a second process has started."""

PLAIN_FEATURES = tuple(name for name in FEATURES if name not in REFERENCES)
"""Those that need nothing learnt from other tiles."""


class Survey(NamedTuple):
    """All that training wants to know of one picture."""

    plain: np.ndarray
    cells: np.ndarray
    """For each of `REFERENCES`, the cells that it compares."""
    fingerprint: np.ndarray
    digest: bytes
    picture_shape: tuple[int, ...]
    tile_shape: tuple[int, ...]
    colour: bool


def read_tile(file: str) -> tuple[np.ndarray, np.ndarray, str]:
    """The picture, the tile in it, and why there is no usable tile, if so."""
    picture = read_picture(Path(file))
    located = locate(picture)
    too_small = min(located.tile.shape[:2]) < kernels.SMALLEST_SIDE
    return picture, located.tile, located.problem or ("the picture is too small" if too_small else "")


def survey(files: Sequence[str]) -> Iterator[Survey | str]:
    """The whole catalogue on each picture, or the reason why it cannot be used."""
    return _in_parallel(_survey_batch, files, "Measuring the catalogue")


def measure(
    files: Sequence[str], features: Sequence[str], references: Mapping[str, Any]
) -> Iterator[np.ndarray | str]:
    """Only the given features, as the device computes them."""
    return _in_parallel(_measure_batch, files, "Measuring the selection", features, references)


def _in_parallel(work: Any, files: Sequence[str], doing: str, *shared: Any) -> Iterator[Any]:
    processes = min(cpu_count(), 1 + len(files) // WORTH_A_PROCESS)
    batches = (delayed(work)(files[start : start + BATCH], *shared) for start in range(0, len(files), BATCH))
    results = Parallel(processes, return_as="generator")(batches)
    return iter(progress((result for batch in results for result in batch), doing, len(files)))


@lru_cache(1)
def _whole_catalogue() -> Plan:
    cv2.setNumThreads(1)
    return Plan([*PLAIN_FEATURES, *REFERENCES.values()])


def _survey_batch(files: Sequence[str]) -> list[Survey | str]:
    return [problem or _survey(picture, tile) for picture, tile, problem in map(read_tile, files)]


def _survey(picture: np.ndarray, tile: np.ndarray) -> Survey:
    values = _whole_catalogue()(tile)
    return Survey(
        np.array(values[: len(PLAIN_FEATURES)], np.float32),
        np.array(values[len(PLAIN_FEATURES) :], np.float32),
        fingerprint(tile),
        hashlib.sha1(np.ascontiguousarray(picture), usedforsecurity=False).digest(),
        picture.shape,
        tile.shape,
        tile.ndim == 3 and bool(np.ptp(kernels.sample(tile), axis=2).any()),
    )


def _measure_batch(
    files: Sequence[str], features: Sequence[str], references: Mapping[str, Any]
) -> list[np.ndarray | str]:
    plan = Plan(features, references)
    return [problem or np.array(plan(tile), np.float32) for _, tile, problem in map(read_tile, files)]
