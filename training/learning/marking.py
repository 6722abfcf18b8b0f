"""Which learnt maps a model holds, and from what strength each marks a place."""

import numpy as np

from edge.features.catalogue import FEATURES, top_feature
from edge.features.learnt import UNIT
from edge.model.manifest import LearntMap
from edge.model.places import lit_all_over
from training.data import extract
from training.data.dataset import Dataset
from training.learning import metrics
from training.learning.preparation import Prepared

GOOD_UNMARKED, HEALED_UNMARKED = (0.96, 0.99), (0.25, 0.25)
"""The shares of good tiles under `marks_from` and `sure_from`. A healed tile keeps the defects that nobody marked."""
TELLING = 0.75
"""From this AUROC, a map that learnt from no marks is trusted to place defects."""
SEES = 0.7
"""And from this, to see one class."""
TRIED = 10
"""Tiles of each unmarked class, to see whether half of them light a map all over."""
REJECTS = 0.5
"""The share of tiles that a map which only marks is priced for."""


def chosen_maps(
    prepared: Prepared, features: tuple[str, ...], spare_ms: float
) -> tuple[tuple[LearntMap, ...], dict[str, bytes]]:
    """As the manifest describes them and as the bundle holds them.

    They are those that the features need. If they need none, one is kept to mark the rejects: the best that
    `spare_ms` pay for, or else the cheapest.
    """
    maps, problem = prepared.maps, prepared.problem
    if not maps:
        return (), {}
    candidates, rows = problem.candidates, problem.undisturbed
    bad = problem.bad[rows]
    peaks = {
        look: UNIT * candidates.plain[rows, candidates.names.index(top_feature(look, 1))]
        for look in maps.names
    }
    looks = [look for look in maps.names if look in {FEATURES[name].map for name in features}]
    if not looks:
        merits = {look: metrics.auroc(bad, values).value for look, values in peaks.items()}
        trusted = [look for look in merits if merits[look] >= TELLING or prepared.dataset.marks]
        costs = {look: candidates.cost(candidates.learnt[look]) - candidates.least_cost for look in trusted}
        fitting = [look for look in trusted if REJECTS * costs[look] <= spare_ms]
        looks = (
            [max(fitting, key=merits.__getitem__)] if fitting else sorted(trusted, key=costs.__getitem__)[:1]
        )
    classes, labels = prepared.dataset.classes, problem.labels[rows]

    networks = maps.to_ship(looks)

    def described(look: str) -> LearntMap:
        values, shares = peaks[look], HEALED_UNMARKED if problem.healed else GOOD_UNMARKED
        marks_from, sure_from = np.quantile(values[~bad], shares).astype(float).round(3).tolist()
        against_good = {classes[label]: (labels == label) | ~bad for label in np.unique(labels[bad])}
        sees = (
            name
            for name, both in against_good.items()
            if metrics.auroc(bad[both], values[both]).value >= SEES
        )
        all_over = _all_over(
            prepared.dataset.take(np.flatnonzero(problem.bad & problem.photos)), look, networks, marks_from
        )
        return LearntMap(look, maps.kinds, marks_from, sure_from, tuple(sees), all_over)

    return tuple(map(described, looks)), networks


def _all_over(bad: Dataset, look: str, networks: dict[str, bytes], marks_from: float) -> tuple[str, ...]:
    plan, found = extract.plan_of([look], {}, networks), []
    for label in bad.classes:
        sources = bad.take(np.flatnonzero(np.array(bad.labels) == label)).sources
        if not any(source.marks for source in sources):
            seen = (plan(extract.read_tile(source).located.tile)[0] for source in sources[:TRIED])
            found += (
                [label] if np.mean([lit_all_over(each[..., 0] > marks_from) for each in seen]) >= 0.5 else []
            )
    return tuple(found)
