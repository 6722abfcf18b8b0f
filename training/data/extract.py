"""Measures many pictures in parallel, with the device's own code."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from joblib import Parallel, cpu_count, delayed

from edge.features import kernels
from edge.features.catalogue import FEATURES, LOOKS, REFERENCES
from edge.features.plan import Plan
from edge.files.memory import enough_memory
from edge.files.pictures import as_pixels, bits_for, read_picture, read_stored
from edge.model.runtime import Int8Map
from edge.progress import progress
from edge.station.optics import FileOptics
from edge.terms.errors import TilegateError
from edge.vision.framing import Framing, Shape
from edge.vision.healing import heal
from edge.vision.located import Located
from edge.vision.presence import BLANK
from training.data.dataset import Dataset, Source
from training.data.edits import AS_TAKEN, Edit
from training.data.marks import Mark, marks_on
from training.data.masks import looks_like_mask
from training.data.repeats import Fingerprint, fingerprint

BATCH = 8
BYTES_A_PROCESS = 2**24
"""Fewer bytes of pixels are done before a second process has started."""

PLAIN_FEATURES = tuple(
    name for name, feature in FEATURES.items() if name not in REFERENCES and feature.map not in LOOKS
)
"""Those that need nothing learnt from other tiles."""

T = TypeVar("T")
OPTICS = FileOptics()
"""Training pictures come from `capture`, which has corrected them already, or from any other camera."""


class Reading(NamedTuple):
    source: Source
    picture: np.ndarray
    located: Located
    """As edited."""

    @property
    def digest(self) -> bytes:
        """The same for two files of the same picture."""
        return hashlib.sha1(kernels.grey(self.picture).tobytes(), usedforsecurity=False).digest()

    def marked(self, marks: Sequence[Mark], kinds: Mapping[str, int] | None = None) -> np.ndarray:
        return marks_on(marks, self.picture.shape, self.located, kinds)

    def edited(self, edit: Edit) -> "Reading":
        if self.located.problem or edit == AS_TAKEN:
            return self
        tile, marks = self.located.tile, self.source.marks
        if edit.healed:
            covered = self.marked([mark for number, mark in enumerate(marks) if number != edit.spared])
            tile = heal(tile, covered, self.marked(marks))
        # Seeded by the pixels, so that a data set gives the same model wherever it lies.
        return self._replace(
            located=self.located._replace(tile=edit.apply(tile, int(tile[::16, ::16].sum())))
        )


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


def read_tile(source: Source) -> Reading:
    optics = OPTICS.framed(source.framing)
    picture = read_picture(Path(source.file), optics.bits)
    return Reading(source, picture, optics.see(picture)).edited(source.edit)


def find_framing(dataset: Dataset) -> Framing:
    """The depth comes first, since a picture that is read too dark shows no tile."""
    glances = in_parallel(_glance_batch, dataset.sources, "Finding the tiles", 16)
    highest = [glance.highest for glance in glances if glance.highest]
    if (bits := bits_for(max(highest, default=2**16 - 1))) < 16:
        glances = in_parallel(_glance_batch, dataset.sources, "Finding the tiles", bits)
    if masks := [name for name, glance in zip(dataset.names, glances, strict=True) if glance.mask]:
        raise TilegateError(
            f"{len(masks)} pictures, such as {masks[0]}, are white on black as a mask is, and belong to no photo. "
            "Name the mask of NAME.jpg NAME_mask.png, or put it in a folder named masks, or remove it."
        )
    return Framing.of([glance.picture for glance in glances], [glance.tile for glance in glances], bits)


def digests(dataset: Dataset) -> list[bytes | str]:
    return in_parallel(_digest_batch, dataset.sources, "Noting the tiles")


def survey(dataset: Dataset) -> list[Survey | str]:
    """The whole catalogue on each picture, or the reason why it cannot be used."""
    return in_parallel(_survey_batch, dataset.sources, "Measuring the catalogue")


def measure(
    dataset: Dataset, features: Sequence[str], references: Mapping[str, Any], maps: Mapping[str, bytes]
) -> list[np.ndarray | str]:
    """Only the given features, as the device computes them."""
    return in_parallel(_measure_batch, dataset.sources, "Measuring", features, references, maps)


def usable(dataset: Dataset, results: Sequence[T | str]) -> tuple[Dataset, list[T], dict[str, str]]:
    """The rows that gave a result, those results, and the other rows' problems."""
    problems = {
        name: result for name, result in zip(dataset.names, results, strict=True) if isinstance(result, str)
    }
    kept = dataset.take([row for row, result in enumerate(results) if not isinstance(result, str)])
    return kept, [result for result in results if not isinstance(result, str)], problems


def in_parallel(work: Callable[..., list[T]], sources: list[Source], doing: str, *shared: Any) -> list[T]:
    size = read_picture(Path(sources[0].file)).size * len(sources)
    batches = (
        delayed(work)(sources[start : start + BATCH], *shared) for start in range(0, len(sources), BATCH)
    )
    results = Parallel(min(cpu_count(), 1 + size // BYTES_A_PROCESS), return_as="generator")(batches)
    with workers_may_die():
        return list(progress((result for batch in results for result in batch), doing, len(sources)))


@contextmanager
def workers_may_die() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise TilegateError(
            "A process that was working on the pictures was killed, most likely for lack of memory. "
            "Crop or reduce the largest pictures, or set LOKY_MAX_CPU_COUNT=1 to work in one process."
        ) from error


def each_tile(sources: list[Source], work: Callable[[Reading], T]) -> list[T | str]:
    """The result for each picture, or why it has no usable tile."""

    def one(source: Source) -> T | str:
        with enough_memory(source.file):
            reading = read_tile(source)
            return reading.located.problem or work(reading)

    return list(map(one, sources))


class _Glance(NamedTuple):
    picture: Shape
    tile: Shape | None
    highest: int
    """Of its values, if it has 16 bits."""
    mask: bool


def _glance_batch(sources: list[Source], bits: int) -> list[_Glance]:
    def one(file: str) -> _Glance:
        with enough_memory(file):
            stored = read_stored(Path(file))
            located = OPTICS.see(picture := as_pixels(stored, file, bits))
            highest = int(stored.max()) if stored.dtype == np.uint16 else 0
            mask = located.problem != BLANK and looks_like_mask(picture)
            return _Glance(picture.shape, None if located.problem else located.tile.shape, highest, mask)

    return [one(source.file) for source in sources]


def _digest_batch(sources: list[Source]) -> list[bytes | str]:
    return each_tile(sources, lambda reading: reading.digest)


@lru_cache(1)
def _whole_catalogue() -> Plan:
    cv2.setNumThreads(1)
    return Plan([*PLAIN_FEATURES, *REFERENCES.values()])


def _survey_batch(sources: list[Source]) -> list[Survey | str]:
    return each_tile(sources, _survey)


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
        kernels.has_colour(tile),
    )


def plan_of(features: Sequence[str], references: Mapping[str, Any], maps: Mapping[str, bytes]) -> Plan:
    return Plan(features, references, {name: Int8Map(network) for name, network in maps.items()})


def _measure_batch(
    sources: list[Source], features: Sequence[str], references: Mapping[str, Any], maps: Mapping[str, bytes]
) -> list[np.ndarray | str]:
    plan = plan_of(features, references, maps)
    return each_tile(sources, lambda reading: np.array(plan(reading.located.tile), np.float32))
