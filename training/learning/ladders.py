"""The ways of charging for features that a study tries.

One learnt map costs as much as dozens of other features, so at its full price it is taken only after those
have been fitted to noise. Maps are therefore also tried as paid for in advance.
"""

from typing import NamedTuple

import numpy as np

from edge.features.catalogue import LOOKS
from training.learning import metrics
from training.learning.candidates import Candidates
from training.selector import Prices

FINER_BONUS = 0.01
"""In AUROC. Of two maps that do alike, the finer may yet see smaller defects than the training tiles had."""
SHARE_BESIDE_DRAWN = 0.7
"""Of the budget, that maps may take where the defects are drawn."""
_NONE = np.zeros(0, int)


class Ladder(NamedTuple):
    columns: np.ndarray
    """Those that the SVM may take."""
    charges: Prices | None = None
    """Of those columns. None charges all alike."""
    kept: np.ndarray = _NONE
    """Columns that join whatever it takes."""
    undercuts: bool = False
    """Once the classes are told apart, it is climbed only while it is cheaper than every model with a map."""


def blind_to_cost(candidates: Candidates) -> list[Ladder]:
    return [Ladder(np.arange(len(candidates.names)))]


def for_real_defects(candidates: Candidates, bad: np.ndarray, budget: float) -> list[Ladder]:
    """The best maps that fit the budget alone; then everything, with those maps paid for, with all and with none."""
    everything = np.arange(len(candidates.names))
    fitting, every = (
        _best_that_fit(candidates, bad, budget),
        np.concatenate([_NONE, *candidates.learnt.values()]),
    )
    paid = {len(columns): columns for columns in (fitting, every, _NONE)}
    mixed = [
        Ladder(everything, candidates.charges(columns), undercuts=not count)
        for count, columns in paid.items()
    ]
    return [Ladder(fitting), *mixed] if len(fitting) else mixed


def for_healed_tiles(candidates: Candidates, bad: np.ndarray, budget: float, spare_ms: float) -> list[Ladder]:
    """Maps alone, since healing leaves traces that a statistic of the whole tile could tell from a real one.

    Defects that nobody marked make merit a poor guide. So the finest map of the whole tile is always taken, which
    parts neighbouring defects best, and others join it only within `spare_ms`.
    """
    finest_first = sorted(candidates.learnt, key=lambda look: (LOOKS[look].close, LOOKS[look].halvings))
    fitting = [look for look in finest_first if candidates.cost(candidates.learnt[look]) <= budget]
    if not fitting:
        return for_real_defects(candidates, bad, budget)
    first = candidates.learnt[fitting[0]]
    columns = _fitting(candidates, fitting, max(min(spare_ms, budget), candidates.cost(first)))
    return [Ladder(columns, kept=candidates.companions(first))]


def for_drawn_defects(candidates: Candidates, budget: float) -> list[Ladder]:
    """The SVM chooses from the rest of the catalogue, and the maps join it, the coarsest first.

    Maps that were learnt on drawings win on drawings, and would crowd out what catches real defects.
    """
    coarsest_first = sorted(candidates.learnt, key=lambda look: -LOOKS[look].halvings)
    fitting = _fitting(candidates, coarsest_first, SHARE_BESIDE_DRAWN * budget)
    rest = np.setdiff1d(
        np.arange(len(candidates.names)), np.concatenate([_NONE, *candidates.learnt.values()])
    )
    charges = candidates.charges(_NONE)
    assert charges, "only pictures are drawn on"
    return [Ladder(rest, Prices(charges.steps, charges.needs[:, rest]), candidates.companions(fitting))]


def _best_that_fit(candidates: Candidates, bad: np.ndarray, budget: float) -> np.ndarray:
    def merit(look: str) -> float:
        best = max(
            metrics.auroc(bad, candidates.plain[:, column]).value for column in candidates.learnt[look]
        )
        return best - FINER_BONUS * LOOKS[look].halvings

    return _fitting(candidates, sorted(candidates.learnt, key=merit, reverse=True), budget)


def _fitting(candidates: Candidates, looks: list[str], budget: float) -> np.ndarray:
    columns = _NONE
    for look in looks:
        if candidates.cost(more := np.r_[columns, candidates.learnt[look]]) <= budget:
            columns = more
    return columns
