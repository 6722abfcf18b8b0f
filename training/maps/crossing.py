"""Learns each map several times over, so that every tile is measured by one that never saw it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed

from edge.features.catalogue import FEATURES, Look, kind_feature
from edge.features.learnt import MOST_KINDS
from edge.progress import progress
from training.data import extract
from training.data.dataset import Dataset
from training.maps.specimens import MOST_WINDOWS, WINDOW, Specimen, gather

PARTS = 3
STEPS = (400, 700)
"""One for every two photos, within these bounds."""
CLOSE_STEPS = 4
"""Times as many for a close look, whose crops are a quarter of the size."""
WHOLE_PX = 600_000
"""A larger tile is halved before a map looks at all of it."""
CLOSE_FROM_PX = 800_000
MOST_VALUES = 300_000_000
"""A map learns from a sample of the tiles that holds no more."""


class Maps(NamedTuple):
    kinds: tuple[str, ...]
    shipped: dict[str, bytes]
    """Learnt from all rows."""
    parts: list[tuple[np.ndarray, dict[str, bytes]]]
    """Some rows, and the maps that were learnt from all others."""

    @property
    def features(self) -> list[str]:
        lacking = {
            kind_feature(look, kind) for look in self.shipped for kind in range(len(self.kinds), MOST_KINDS)
        }
        return [
            name for name, feature in FEATURES.items() if feature.map in self.shipped and name not in lacking
        ]

    def unseen(self, dataset: Dataset) -> np.ndarray:
        """Each of `features` for each row, from a map that never saw that row."""
        values = np.zeros((len(dataset.names), len(self.features)), np.float32)
        for held, maps in self.parts:
            values[held] = extract.measure(dataset.take(np.flatnonzero(held)), self.features, {}, maps)
        return values


def choose_looks(tile_shape: tuple[int, ...], colour: bool, affordable: Callable[[int], bool]) -> list[Look]:
    """A fine look at the whole tile, a coarser one that takes in more and has the colour, and a close one.

    Where so few halvings are `affordable`, a still finer look is added.
    """
    area, halvings = prod(tile_shape[:2]), 0
    while area > WHOLE_PX * 4**halvings:
        halvings += 1
    looks = [Look(halvings), Look(halvings + 1, colour)]
    looks += [Look(fewer) for fewer in range(halvings) if affordable(fewer)][:1]
    return [*looks, Look(0, close=True)] if area >= CLOSE_FROM_PX and Look(0) not in looks else looks


def find_kinds(dataset: Dataset, bad: np.ndarray) -> tuple[str, ...]:
    """The commonest, by the marks that name theirs and else by the labels."""
    counts = Counter(
        kind
        for source, label, fails in zip(dataset.sources, dataset.labels, bad, strict=True)
        for kind in {mark.kind or label for mark in source.marks} or {label}
        if fails
    )
    kinds = sorted(sorted(counts, key=lambda kind: (-counts[kind], kind))[:MOST_KINDS])
    return tuple(kinds) if len(kinds) > 1 else ()


def learn_maps(
    dataset: Dataset, bad: np.ndarray, folds: Sequence[np.ndarray], looks: Mapping[Look, int], seed: int
) -> Maps:
    """`folds` are masks of held-out rows. `looks` has, for each, the number of values in a typical tile."""
    photos = np.flatnonzero(dataset.photos)
    kinds = find_kinds(dataset.take(photos), bad[photos])
    steps = int(np.clip(len(photos) // 2, *STEPS))
    parts = [*folds, np.zeros(len(bad), bool)]

    def jobs() -> Iterator[Any]:
        for number, (look, values) in enumerate(looks.items()):
            size = MOST_WINDOWS * WINDOW**2 if look.close else values
            rows = photos[dataset.take(photos).sample(MOST_VALUES // size, seed)]
            specimens = gather(dataset.take(rows), bad[rows], look, kinds)
            own_steps = steps * CLOSE_STEPS if look.close else steps
            for part, held in enumerate(parts):
                seen = [each for row, each in zip(rows, specimens, strict=True) if not held[row]]
                yield delayed(_learn)(seen, look.halvings, len(kinds), own_steps, (seed, number, part))

    workers = Parallel(min(cpu_count(), len(parts)), return_as="generator", max_nbytes=None)
    with extract.workers_may_die():
        learnt = list(progress(workers(list(jobs())), "Learning maps", len(looks) * len(parts), "map"))
    *crossed, shipped = (
        dict(zip((look.name for look in looks), learnt[part :: len(parts)], strict=True))
        for part in range(len(parts))
    )
    return Maps(kinds, shipped, list(zip(folds, crossed, strict=True)))


def _learn(
    specimens: Sequence[Specimen], halvings: int, kinds: int, steps: int, seed: Sequence[int]
) -> bytes:
    # JAX takes a second to load, and only a process that learns needs it.
    from training.maps.learner import learn_map

    return learn_map(specimens, halvings, kinds, steps, seed)
