"""Measures many pictures in parallel, with the device's own code."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from joblib import Parallel, cpu_count, delayed

from edge.features import kernels
from edge.features.catalogue import FEATURES, REFERENCES
from edge.features.plan import Plan
from edge.files.pictures import read_picture
from edge.progress import progress
from edge.station.optics import FileOptics
from training.data.dataset import Dataset, Source
from training.data.drawing import draw_defect
from training.data.repeats import Fingerprint, fingerprint

BATCH = 8
BYTES_A_PROCESS = 2**24
"""Fewer bytes of pixels are done before a second process has started."""

PLAIN_FEATURES = tuple(name for name in FEATURES if name not in REFERENCES)
"""Those that need nothing learnt from other tiles."""

T = TypeVar("T")
_OPTICS = FileOptics()


class Reading(NamedTuple):
    picture: np.ndarray
    tile: np.ndarray
    problem: str
    """Why there is no usable tile, if so."""


class Survey(NamedTuple):
    """All that training wants to know of one picture."""

    plain: np.ndarray
    cells: np.ndarray
    """For each of `REFERENCES`, the cells that it compares."""
    fingerprint: Fingerprint
    digest: bytes
    picture_shape: tuple[int, ...]
    tile_shape: tuple[int, ...]
    colour: bool


def read_tile(file: str, defect_seed: int = 0) -> Reading:
    picture = read_picture(Path(file))
    located = _OPTICS.see(picture)
    if located.problem:
        return Reading(picture, located.tile, located.problem)
    return Reading(picture, draw_defect(located.tile, defect_seed) if defect_seed else located.tile, "")


def survey(dataset: Dataset) -> list[Survey | str]:
    """The whole catalogue on each picture, or the reason why it cannot be used."""
    return _in_parallel(_survey_batch, dataset.sources, "Measuring the catalogue")


def measure(
    dataset: Dataset, features: Sequence[str], references: Mapping[str, Any]
) -> list[np.ndarray | str]:
    """Only the given features, as the device computes them."""
    return _in_parallel(_measure_batch, dataset.sources, "Measuring the selection", features, references)


def usable(dataset: Dataset, results: Sequence[T | str]) -> tuple[Dataset, list[T], dict[str, str]]:
    """The rows that gave a result, those results, and the other rows' problems."""
    problems = {
        name: result for name, result in zip(dataset.names, results, strict=True) if isinstance(result, str)
    }
    kept = dataset.take([row for row, result in enumerate(results) if not isinstance(result, str)])
    return kept, [result for result in results if not isinstance(result, str)], problems


def _in_parallel(work: Callable[..., list[T]], sources: list[Source], doing: str, *shared: Any) -> list[T]:
    size = read_picture(Path(sources[0].file)).size * len(sources)
    batches = (
        delayed(work)(sources[start : start + BATCH], *shared) for start in range(0, len(sources), BATCH)
    )
    results = Parallel(min(cpu_count(), 1 + size // BYTES_A_PROCESS), return_as="generator")(batches)
    return list(progress((result for batch in results for result in batch), doing, len(sources)))


@lru_cache(1)
def _whole_catalogue() -> Plan:
    cv2.setNumThreads(1)
    return Plan([*PLAIN_FEATURES, *REFERENCES.values()])


def _survey_batch(sources: list[Source]) -> list[Survey | str]:
    return [reading.problem or _survey(reading) for reading in (read_tile(*source) for source in sources)]


def _survey(reading: Reading) -> Survey:
    picture, tile, _ = reading
    values = _whole_catalogue()(tile)
    return Survey(
        np.array(values[: len(PLAIN_FEATURES)], np.float32),
        np.array(values[len(PLAIN_FEATURES) :], np.float32),
        fingerprint(tile),
        hashlib.sha1(kernels.grey(picture).tobytes(), usedforsecurity=False).digest(),
        picture.shape,
        tile.shape,
        tile.ndim == 3 and bool(np.ptp(kernels.sample(tile), axis=2).any()),
    )


def _measure_batch(
    sources: list[Source], features: Sequence[str], references: Mapping[str, Any]
) -> list[np.ndarray | str]:
    plan = Plan(features, references)
    readings = (read_tile(*source) for source in sources)
    return [reading.problem or np.array(plan(reading.tile), np.float32) for reading in readings]
