"""Measures many pictures in parallel, with the device's own code."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from joblib import Parallel, cpu_count, delayed

from edge.features import kernels
from edge.features.catalogue import FEATURES, REFERENCES
from edge.features.plan import Plan
from edge.files.memory import enough_memory
from edge.files.pictures import read_picture
from edge.progress import progress
from edge.station.optics import FileOptics
from edge.terms.errors import TilegateError
from edge.vision.located import Located
from training.data.dataset import Dataset, Source
from training.data.drawing import draw_defect
from training.data.repeats import Fingerprint, fingerprint

BATCH = 8
BYTES_A_PROCESS = 2**24
"""Fewer bytes of pixels are done before a second process has started."""

PLAIN_FEATURES = tuple(name for name in FEATURES if name not in REFERENCES)
"""Those that need nothing learnt from other tiles."""

T = TypeVar("T")
OPTICS = FileOptics()
"""Training pictures come from `capture`, which has corrected them already, or from any other camera."""


class Reading(NamedTuple):
    picture: np.ndarray
    located: Located
    """With its drawn defect, if it has one."""

    @property
    def digest(self) -> bytes:
        """The same for two files of the same picture."""
        return hashlib.sha1(kernels.grey(self.picture).tobytes(), usedforsecurity=False).digest()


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
    located = OPTICS.see(picture)
    if defect_seed and not located.problem:
        located = located._replace(tile=draw_defect(located.tile, defect_seed))
    return Reading(picture, located)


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
    try:
        return list(progress((result for batch in results for result in batch), doing, len(sources)))
    except BrokenProcessPool as error:
        raise TilegateError(
            "A process that was measuring the pictures was killed, most likely for lack of memory. "
            "Crop or reduce the largest pictures, or set LOKY_MAX_CPU_COUNT=1 to measure one at a time."
        ) from error


def _each(sources: list[Source], work: Callable[[Reading], T]) -> list[T | str]:
    """The result for each picture, or why it has no usable tile."""

    def one(source: Source) -> T | str:
        with enough_memory(source.file):
            reading = read_tile(*source)
            return reading.located.problem or work(reading)

    return list(map(one, sources))


@lru_cache(1)
def _whole_catalogue() -> Plan:
    cv2.setNumThreads(1)
    return Plan([*PLAIN_FEATURES, *REFERENCES.values()])


def _survey_batch(sources: list[Source]) -> list[Survey | str]:
    return _each(sources, _survey)


def _survey(reading: Reading) -> Survey:
    picture, tile = reading.picture, reading.located.tile
    values = _whole_catalogue()(tile)
    return Survey(
        np.array(values[: len(PLAIN_FEATURES)], np.float32),
        np.array(values[len(PLAIN_FEATURES) :], np.float32),
        fingerprint(tile),
        reading.digest,
        picture.shape,
        tile.shape,
        tile.ndim == 3 and bool(np.ptp(kernels.sample(tile), axis=2).any()),
    )


def _measure_batch(
    sources: list[Source], features: Sequence[str], references: Mapping[str, Any]
) -> list[np.ndarray | str]:
    plan = Plan(features, references)
    return _each(sources, lambda reading: np.array(plan(reading.located.tile), np.float32))
