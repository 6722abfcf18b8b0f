"""Cross-validates a ladder of trade-offs, and takes the cheapest model within noise of the best."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from edge.model.labels import likeliest
from edge.model.manifest import Estimate, Normalisation
from edge.model.normalise import Normaliser
from edge.progress import progress
from edge.terms.errors import TilegateError
from training.learning import metrics, normalise
from training.learning.candidates import Candidates
from training.learning.familiar import choose_margin, fit_envelopes
from training.learning.metrics import Measure
from training.learning.network import class_weights, fit_network
from training.selector import ConcaveSelector, Prices

FOLDS = 5
TRADE_OFFS = tuple(odds / (1 + odds) for odds in 1.6 * 0.75 ** np.arange(17))
DECAYS = (80.0, 20.0, 4.0, 0.4)
SELECTOR_ROUNDS = 3
MANY_FEATURES = 60
"""Beyond so many, rungs are slow to solve and differ little, so every other one is left out."""
MOST_FEATURES = 200
NOISE = 0.5
"""Two models are alike when they differ by less than this many standard errors of their difference."""
FLAWLESS = 0.9999


@dataclass(frozen=True)
class Problem:
    candidates: Candidates
    labels: np.ndarray
    failing: np.ndarray
    """For each class, whether it is rejected."""
    groups: np.ndarray
    seed: int

    @cached_property
    def bad(self) -> np.ndarray:
        return self.failing[self.labels]

    @property
    def all_pass(self) -> bool:
        return not self.failing.any()

    @cached_property
    def whole(self) -> "Part":
        """The candidates as fitted on every row."""
        return fit_part(self, np.ones(len(self.labels), bool))

    @cached_property
    def folds(self) -> list[np.ndarray]:
        """Masks of the held-out rows. A group is never split, and each training part has tiles of both sides."""
        # The sides are bad and good tiles or, where all pass, the commonest grade and the rest.
        sides = self.labels != np.bincount(self.labels).argmax() if self.all_pass else self.bad
        distinct = min(len(np.unique(self.groups[side])) for side in (sides, ~sides))
        if distinct >= 2:
            count = min(FOLDS, distinct)
            # By class where every class can reach each fold, else by side.
            strata = self.labels if np.bincount(self.labels).min() >= count else sides
            splitter = StratifiedGroupKFold(count, shuffle=True, random_state=self.seed)
            with warnings.catch_warnings(action="ignore"):
                splits = [test for _, test in splitter.split(strata, strata, self.groups) if len(test)]
            folds = [np.isin(np.arange(len(strata)), test) for test in splits]
            if all(len(np.unique(sides[~held])) == 2 for held in folds):
                return folds
        raise TilegateError(
            "There are too few distinct tiles to hold some out and test on: photos of one tile count once. "
            f"Add tiles until {'each grade has five' if self.all_pass else 'at least five pass and five do not'}."
        )

    def scores(self, chances: np.ndarray) -> np.ndarray:
        return np.minimum(chances[:, self.failing].sum(axis=1), 1)

    def guesses(self, chances: np.ndarray, rejected: np.ndarray) -> np.ndarray:
        """The label that the device would give each row."""
        return np.array(
            [likeliest(row, self.failing, side) for row, side in zip(chances, rejected, strict=True)]
        )

    def merit(self, chances: np.ndarray, rows: np.ndarray) -> Measure:
        """The AUROC of the verdict, averaged with that of each class against the rest, by its size."""
        labels, chances = self.labels[rows], chances[rows]
        parts = [metrics.auroc(self.bad[rows], self.scores(chances))]
        parts += [metrics.auroc(labels == label, chances[:, label]) for label in range(len(self.failing))]
        shares = np.bincount(labels, minlength=len(self.failing)) / len(labels)
        weights = np.r_[0, shares] if self.all_pass else np.r_[1, shares] / 2
        return Measure(weights @ [part.value for part in parts], weights @ [part.influence for part in parts])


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


class Design(NamedTuple):
    tuned: TunedRung
    threshold: float
    margin: float


class HeldOut(NamedTuple):
    """Each row as judged by a selection, network, tuning and threshold that came from other folds."""

    scores: np.ndarray
    guesses: np.ndarray
    """Places among the classes, with `NO_CLASS` after the last."""
    rejected: np.ndarray


class Part(NamedTuple):
    """The candidates as fitted on some training rows."""

    training: np.ndarray
    table: np.ndarray
    floors: np.ndarray
    normalisations: dict[str, Normalisation]

    def normalised(self, name: str, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return Normaliser(normalise.of_columns(self.normalisations[name], columns))(self.table[:, columns])


def fit_part(problem: Problem, training: np.ndarray) -> Part:
    table = problem.candidates.table(training & ~problem.bad)
    floors = problem.candidates.floors(table, training & ~problem.bad)
    if problem.all_pass:
        floors[:] = -np.inf  # A reading cleaner than the average tile's is just what tells the best grade.
    fitted = {name: normalise.fit_normalisation(name, table[training], floors) for name in normalise.NAMES}
    return Part(training, table, floors, fitted)


def cross_validate(problem: Problem, budget: float, charges: Prices | None) -> list[Rung]:
    """Every rung whose model costs no more than `budget`, under both normalisations."""
    everything = np.ones(len(problem.labels), bool)
    parts = [problem.whole, *(fit_part(problem, ~held) for held in problem.folds)]
    whole, *folds = (_selections(problem, part, charges) for part in parts)
    rungs: list[Rung] = []
    for step, trade_off in enumerate(progress(TRADE_OFFS, "Selecting features", unit="trade-off")):
        if step % 2 and rungs and len(rungs[-1].selected) > MANY_FEATURES:
            continue
        selected = whole(trade_off)
        cost = problem.candidates.cost(selected)
        if cost > 1.3 * budget or len(selected) > MOST_FEATURES:
            break
        if (
            not len(selected)
            or cost > budget
            or any(np.array_equal(selected, rung.selected) for rung in rungs)
        ):
            continue
        chosen = [(part, select(trade_off)) for part, select in zip(parts[1:], folds, strict=True)]
        excess = _excess(problem, chosen)
        rungs += [
            Rung(name, trade_off, selected, cost, _chances(problem, chosen, name), excess)
            for name in normalise.NAMES
        ]
        if tune(problem, rungs[-2], everything).merit.value > FLAWLESS:
            break
    return rungs


def _selections(problem: Problem, part: Part, charges: Prices | None) -> Callable[[float], np.ndarray]:
    """The columns that a trade-off selects. The SVM always sees z-scores: they charge every column alike."""
    table, labels = part.normalised("z-score")[part.training], problem.labels[part.training]
    selector = ConcaveSelector(max_iter=SELECTOR_ROUNDS, prices=charges, warm_start=True)
    return lambda trade_off: (
        selector.set_params(trade_off=trade_off).fit(table, labels).get_support(indices=True)
    )


def _chances(problem: Problem, chosen: list[tuple[Part, np.ndarray]], normalisation: str) -> np.ndarray:
    classes = len(problem.failing)
    chances = np.full((len(DECAYS), len(problem.labels), classes), 1 / classes)
    for part, columns in chosen:
        if len(columns):
            inputs, training = part.normalised(normalisation, columns), part.training
            for index, decay in enumerate(DECAYS):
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
            watched[training], problem.bad[training], problem.candidates.prices is not None
        )
        excess[~training] = passing.excess(watched[~training])
    return excess


def tune(problem: Problem, rung: Rung, rows: np.ndarray) -> TunedRung:
    """The weight decay whose chances are truest on `rows`."""
    labels = problem.labels[rows]
    truth = rung.chances[:, rows][:, np.arange(len(labels)), labels]
    best = int(np.argmax(np.log(truth + 1e-3) @ class_weights(labels)))
    return TunedRung(rung, DECAYS[best], rung.chances[best], problem.merit(rung.chances[best], rows))


def choose_design(problem: Problem, rungs: list[Rung], rows: np.ndarray, cap: float) -> Design:
    """The model and its threshold, from the out-of-fold results of `rows` alone."""
    tunings = [tune(problem, rung, rows) for rung in rungs]
    best = max(tunings, key=lambda tuned: tuned.merit.value)

    def within_noise(tuned: TunedRung) -> bool:
        gap = Measure(best.merit.value - tuned.merit.value, best.merit.influence - tuned.merit.influence)
        return gap.value <= gap.error(problem.groups[rows]) * NOISE + 1e-9

    rivals = [tuned for tuned in tunings if tuned.rung.normalisation == best.rung.normalisation]
    tuned = min(filter(within_noise, rivals), key=lambda tuned: tuned.rung.cost)
    bad, excess = problem.bad[rows], tuned.rung.excess[rows]
    margin = choose_margin(excess[~bad], cap)
    # Bad tiles are left to the score, so that the threshold lies in the gap where there is one.
    threshold = metrics.choose_threshold(
        bad, problem.scores(tuned.chances[rows]), ~bad & (excess > margin), cap
    )
    return Design(tuned, threshold, margin)


def hold_out(problem: Problem, rungs: list[Rung], cap: float) -> HeldOut:
    rows = len(problem.labels)
    result = HeldOut(np.zeros(rows), np.zeros(rows, int), np.zeros(rows, bool))
    for held in problem.folds:
        tuned, threshold, margin = choose_design(problem, rungs, ~held, cap)
        result.scores[held] = problem.scores(tuned.chances[held])
        result.rejected[held] = (result.scores[held] >= threshold) | (tuned.rung.excess[held] > margin)
        result.guesses[held] = problem.guesses(tuned.chances[held], result.rejected[held])
    return result


def estimate(
    labels: np.ndarray, bad: np.ndarray, groups: np.ndarray, judged: HeldOut, all_pass: bool
) -> Estimate:
    """Where `all_pass`, scores rank nothing, even among tiles of a class that the model lacks."""
    ranked = bad.any() and not bad.all() and not all_pass
    escapes, false_rejects = metrics.error_rates(bad, judged.rejected)
    return Estimate(
        metrics.auroc(bad, judged.scores).value if ranked else None,
        metrics.auroc_interval(bad, judged.scores, groups) if ranked else None,
        metrics.balanced_accuracy(labels, judged.guesses),
        escapes if bad.any() else None,
        None if bad.all() else false_rejects,
    )
