"""A tile as one map sees it, with its marks: what that map learns from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.features import learnt
from edge.features.catalogue import STEPS, Look
from edge.features.learnt import CELL, PATCH, PLACE, MapNetwork
from edge.features.plan import Plan
from training.data import extract
from training.data.dataset import Dataset, Source
from training.data.marks import DEFECT

WINDOW = 96
"""Kept around each place of a close look, so that crops can shift and grow."""
MOST_WINDOWS = 64
"""Of a tile's suspect places, and again of its marked ones. A very large tile may give more suspects."""
SPREAD_FROM = 3 * MOST_WINDOWS
"""Of more suspects the sharpest are all of a kind, and a map that met only those is fooled by the rest."""
NEAR_CELLS = 2

Point = tuple[int, int, int]
"""A window, and y and x in it."""


class Specimen(NamedTuple):
    windows: np.ndarray
    """(windows, height, width), with channels in colour: the whole tile, or the places of a close look."""
    level: float
    marks: np.ndarray | None
    """Of each window, as `marks_on` draws them. None if no defect is marked."""
    bad: bool
    kind: int | None
    """Of its label, if that is a kind that the map tells apart."""
    close: bool

    def peak(self, network: MapNetwork) -> tuple[float, Point]:
        """The highest log odds away from the marks, and where."""
        rim = (WINDOW - PATCH) // 2 if self.close else 0
        if self.close:
            patches = np.ascontiguousarray(self.windows[:, rim:-rim, rim:-rim])
            odds, rim = learnt.look_at_patches(patches, self.level, network)[..., 0], (WINDOW - PLACE) // 2
        else:
            odds = learnt.look(self.windows[0], self.level, network)[None, ..., 0]
        if self.marks is not None:
            reach = np.ones((2 * NEAR_CELLS * CELL + 1,) * 2, np.uint8)
            near = np.array([cv2.dilate(marks, reach)[rim::CELL, rim::CELL] for marks in self.marks])
            odds = np.where(near[:, : odds.shape[1], : odds.shape[2]], learnt.UNSEEN, odds)
        window, row, column = map(int, np.unravel_index(odds.argmax(), odds.shape))
        return float(odds.max()), (window, rim + row * CELL + CELL // 2, rim + column * CELL + CELL // 2)


def gather(
    dataset: Dataset, bad: np.ndarray, look: Look, kinds: Sequence[str], most_values: int
) -> list[Specimen]:
    """For photos that are known to show a whole tile. The suspects of very large ones share `most_values`."""
    room = max(MOST_WINDOWS, most_values // (len(bad) * WINDOW**2))
    numbers = {kind: number for number, kind in enumerate(kinds)}
    labels = {
        name: label for name, label, fails in zip(dataset.names, dataset.labels, bad, strict=True) if fails
    }
    return extract.usable(
        dataset, extract.in_parallel(_batch, dataset.sources, "Gathering tiles", look, labels, numbers, room)
    )[1]


def _batch(
    sources: list[Source], look: Look, bad_labels: Mapping[str, str], kinds: Mapping[str, int], room: int
) -> list[Specimen | str]:
    plan = Plan(STEPS[look.name].inputs[:2])

    def one(reading: extract.Reading) -> Specimen:
        picture, level = plan(reading.located.tile)
        label, marks = bad_labels.get(reading.source.file), None
        # What is marked on a tile that passes is allowed.
        if label and reading.source.marks:
            marks = _shrunk(
                reading.marked(reading.source.marks, {**kinds, "": kinds.get(label, 0)}), picture.shape
            )
        if look.close:
            picture, marks = _places(picture, marks, room)
        else:
            picture, marks = np.ascontiguousarray(picture[None]), None if marks is None else marks[None]
        if marks is not None and marks.max() < DEFECT:
            marks = None
        return Specimen(picture, level, marks, bool(label), kinds.get(label or ""), look.close)

    return extract.each_tile(sources, one)


def _shrunk(marks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """No mark is too small to stay."""
    down, across = marks.shape[0] // shape[0], marks.shape[1] // shape[1]
    widened = cv2.dilate(marks, np.ones((down, across), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(widened[::down, ::across][: shape[0], : shape[1]])


def _places(full: np.ndarray, marks: np.ndarray | None, room: int) -> tuple[np.ndarray, np.ndarray | None]:
    places = learnt.suspects(full)
    places = places[:: -(-len(places) // room)] if len(places) > SPREAD_FROM else places[:MOST_WINDOWS]
    if marks is None:
        return learnt.patches_at(full, places, WINDOW), None
    marked = np.unique(np.argwhere(marks >= DEFECT) // PLACE, axis=0)
    places = np.unique(np.r_[places, marked[:: len(marked) // MOST_WINDOWS + 1]], axis=0)
    return learnt.patches_at(full, places, WINDOW), learnt.patches_at(marks, places, WINDOW)
