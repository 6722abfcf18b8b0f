"""Cross-validates ladders of trade-offs between error and cost."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edge.progress import progress
from training.learning import normalise
from training.learning.familiar import fit_envelopes
from training.learning.ladders import Ladder
from training.learning.metrics import Measure
from training.learning.network import class_weights, fit_network
from training.learning.problem import DECAYS, Part, Problem, fit_part
from training.selector import ConcaveSelector

TRADE_OFFS = tuple(odds / (1 + odds) for odds in 1.6 * 0.63 ** np.arange(11))
SELECTOR_ROUNDS = 3
MOST_FEATURES = 200
PATIENCE = 3
"""A ladder ends after so many rungs that are no better than one before them."""
FLAWLESS = 0.9999
SPREAD = 0.9
"""Under this merit, no few features of a picture tell the classes apart."""
BEYOND = 2
"""A ladder's last rung may cost so many times the budget. It only says what more time would buy."""


class Rung(NamedTuple):
    """One normalisation and trade-off."""

    normalisation: str
    trade_off: float
    selected: np.ndarray
    """The columns chosen from all rows."""
    cost: float
    chances: np.ndarray
    """Out of fold: (decays, rows, classes)."""
    excess: np.ndarray
    """Out of fold: how far each row lay outside the passing tiles' range."""


class TunedRung(NamedTuple):
    rung: Rung
    decay: float
    chances: np.ndarray
    merit: Measure


def cross_validate(problem: Problem, budget: float, ladders: Sequence[Ladder]) -> list[Rung]:
    """The rungs of each ladder, up to the first that costs more than `budget`, under both normalisations."""
    parts = [problem.whole, *(fit_part(problem, ~held) for held in problem.folds)]
    rungs: list[Rung] = []
    for ladder in ladders:
        with_maps = [rung.cost for rung in rungs if len(problem.candidates.companions(rung.selected))]
        telling = any(tune(problem, rung, problem.undisturbed).merit.value >= SPREAD for rung in rungs)
        limit = min([budget, *with_maps]) if ladder.undercuts and telling else budget
        rungs += _climb(problem, parts, limit, ladder)
    return rungs


def _climb(problem: Problem, parts: list[Part], budget: float, ladder: Ladder) -> list[Rung]:
    whole, *folds = (_selections(problem, part, ladder) for part in parts)
    rungs: list[Rung] = []
    merits = []
    for trade_off in progress(TRADE_OFFS, "Selecting features", unit="trade-off"):
        selected = whole(trade_off)
        cost = problem.candidates.cost(selected)
        if cost > BEYOND * budget or len(selected) > MOST_FEATURES:
            break
        if not len(selected) or any(np.array_equal(selected, rung.selected) for rung in rungs):
            continue
        chosen = [(part, select(trade_off)) for part, select in zip(parts[1:], folds, strict=True)]
        excess = _excess(problem, chosen)
        rungs += [
            Rung(
                name,
                trade_off,
                selected,
                cost,
                _chances(problem, chosen, name),
                excess,
            )
            for name in normalise.NAMES
        ]
        merits.append(tune(problem, rungs[-2], problem.undisturbed).merit.value)
        stalled = max(merits) >= SPREAD and np.argmax(merits) < len(merits) - PATIENCE
        if cost > budget or merits[-1] > FLAWLESS or stalled:
            break
    return rungs


def _selections(problem: Problem, part: Part, ladder: Ladder) -> Callable[[float], np.ndarray]:
    """The columns that a trade-off selects. The SVM always sees z-scores: they charge every column alike."""
    table, labels = part.normalised("z-score", ladder.columns)[part.training], problem.labels[part.training]
    selector = ConcaveSelector(max_iter=SELECTOR_ROUNDS, prices=ladder.charges, warm_start=True)

    def select(trade_off: float) -> np.ndarray:
        taken = ladder.columns[selector.set_params(trade_off=trade_off).fit(table, labels).get_support()]
        return np.union1d(taken, np.r_[ladder.kept, problem.candidates.companions(taken)])

    return select


def _chances(problem: Problem, chosen: list[tuple[Part, np.ndarray]], normalisation: str) -> np.ndarray:
    classes = len(problem.failing)
    chances = np.full((len(problem.decays), len(problem.labels), classes), 1 / classes)
    for part, columns in chosen:
        if len(columns):
            inputs, training = part.normalised(normalisation, columns), part.training
            for index, decay in enumerate(problem.decays):
                network = fit_network(
                    inputs[training], problem.labels[training], classes, decay, problem.seed
                )
                chances[index, ~training] = network.chances(inputs[~training])
    return chances


def _excess(problem: Problem, chosen: list[tuple[Part, np.ndarray]]) -> np.ndarray:
    excess = np.zeros(len(problem.labels))
    for (training, table, *_), columns in chosen:
        watched = table[:, problem.candidates.watched(columns)]
        passing, _ = fit_envelopes(
            watched[training],
            problem.bad[training],
            problem.undisturbed[training],
            problem.candidates.prices is not None,
        )
        excess[~training] = passing.excess(watched[~training])
    return excess


def tune(problem: Problem, rung: Rung, rows: np.ndarray) -> TunedRung:
    """The weight decay whose chances are truest on `rows`."""
    labels = problem.labels[rows]
    truth = rung.chances[:, rows][:, np.arange(len(labels)), labels]
    best = int(np.argmax(np.log(truth + 1e-3) @ class_weights(labels)))
    return TunedRung(rung, DECAYS[best], rung.chances[best], problem.merit(rung.chances[best], rows))
