"""Learns each map several times over, so that every tile is measured by one that never saw it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from joblib import Parallel, cpu_count, delayed

from edge.features.catalogue import FEATURES, LOOKS, Look, kind_feature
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
SHIPPED_STEPS = 2400
"""For a map that ships, however few the photos: faint defects are the last that it learns."""
WHOLE_PX = 600_000
"""A larger tile is halved before a map looks at all of it."""
CLOSE_FROM_PX = 800_000
MOST_VALUES = 300_000_000
"""A map learns from a sample of the tiles that holds no more."""


@dataclass(frozen=True)
class Maps:
    dataset: Dataset
    bad: np.ndarray
    sizes: Mapping[Look, int]
    """For each look, the number of values in a typical tile."""
    folds: Sequence[np.ndarray]
    """Masks of held-out rows."""
    seed: int

    @property
    def names(self) -> list[str]:
        return [look.name for look in self.sizes]

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        photos = np.flatnonzero(self.dataset.photos)
        return find_kinds(self.dataset.take(photos), self.bad[photos])

    @property
    def features(self) -> list[str]:
        names = self.names
        lacking = {kind_feature(look, kind) for look in names for kind in range(len(self.kinds), MOST_KINDS)}
        return [name for name, feature in FEATURES.items() if feature.map in names and name not in lacking]

    @cached_property
    def parts(self) -> list[tuple[np.ndarray, dict[str, bytes]]]:
        """Some rows, and the maps that were learnt from all others."""
        steps = int(np.clip(np.count_nonzero(self.dataset.photos) // 2, *STEPS))
        return list(zip(self.folds, self._learn(self.names, dict(enumerate(self.folds)), steps), strict=True))

    def unseen(self) -> np.ndarray:
        """Each of `features` for each row, from a map that never saw that row."""
        values = np.zeros((len(self.bad), len(self.features)), np.float32)
        for held, maps in self.parts:
            values[held] = extract.measure(self.dataset.take(np.flatnonzero(held)), self.features, {}, maps)
        return values

    def to_ship(self, names: Sequence[str]) -> dict[str, bytes]:
        """Learnt from all rows, and for longer."""
        return (
            self._learn(names, {len(self.folds): np.zeros(len(self.bad), bool)}, SHIPPED_STEPS)[0]
            if names
            else {}
        )

    def _learn(
        self, names: Sequence[str], parts: Mapping[int, np.ndarray], steps: int
    ) -> list[dict[str, bytes]]:
        """For each part, the maps that never saw its rows."""
        dataset, photos = self.dataset, np.flatnonzero(self.dataset.photos)
        jobs = []
        for name in names:
            look, number = LOOKS[name], self.names.index(name)
            size = MOST_WINDOWS * WINDOW**2 if look.close else self.sizes[look]
            rows = photos[dataset.take(photos).sample(MOST_VALUES // size, self.seed)]
            specimens = gather(dataset.take(rows), self.bad[rows], look, self.kinds, MOST_VALUES)
            length = steps * (CLOSE_STEPS if look.close else 1)
            for part, held in parts.items():
                seen = [each for row, each in zip(rows, specimens, strict=True) if not held[row]]
                jobs.append(
                    delayed(_learn)(seen, look.halvings, len(self.kinds), length, (self.seed, number, part))
                )
        workers = Parallel(min(cpu_count(), len(jobs)), return_as="generator", max_nbytes=None)
        with extract.workers_may_die():
            learnt = list(progress(workers(jobs), "Learning maps", len(jobs), "map"))
        return [dict(zip(names, learnt[part :: len(parts)], strict=True)) for part in range(len(parts))]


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


def _learn(
    specimens: Sequence[Specimen], halvings: int, kinds: int, steps: int, seed: Sequence[int]
) -> bytes:
    # JAX takes a second to load, and only a process that learns needs it.
    from training.maps.learner import learn_map

    return learn_map(specimens, halvings, kinds, steps, seed)
