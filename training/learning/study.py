"""Cross-validates a ladder of trade-offs, and takes the simplest model within noise of the best."""

import warnings
from collections.abc import Callable, Sequence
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
from training.data.edits import AS_TAKEN, Edit
from training.learning import metrics, normalise
from training.learning.candidates import Candidates
from training.learning.familiar import choose_margin, fit_envelopes
from training.learning.ladders import Ladder
from training.learning.metrics import Measure
from training.learning.network import class_weights, fit_network
from training.selector import ConcaveSelector

FOLDS = 5
TRADE_OFFS = tuple(odds / (1 + odds) for odds in 1.6 * 0.63 ** np.arange(11))
DECAYS = (80.0, 20.0, 4.0, 0.4)
"""The last is for tables only. On pictures it gives sure scores that do not carry over to new tiles."""
SELECTOR_ROUNDS = 3
MOST_FEATURES = 200
PATIENCE = 3
"""A ladder ends after so many rungs that are no better than one before them."""
NOISE, NOISE_TILES = 0.5, 0.25
"""Two models are alike within so many standard errors of their difference, plus so many tiles of the rarer side.

Where only a tile or two are judged differently, the standard error alone is far too small.
"""
FLAWLESS = 0.9999
SPREAD = 0.9
"""Under this merit, no few features of a picture tell the classes apart."""
BEYOND = 2
"""A ladder's last rung may cost so many times the budget. It only says what more time would buy."""
TILES_A_FEATURE = 5
"""With drawn defects, so many distinct good tiles are wanted for each feature, or they drown the maps."""
HEALED_CAP = 0.3


@dataclass(frozen=True)
class Problem:
    candidates: Candidates
    labels: np.ndarray
    failing: np.ndarray
    """For each class, whether it is rejected."""
    groups: np.ndarray
    seed: int
    edits: tuple[Edit, ...] = ()
    """As in `Dataset`."""

    @cached_property
    def photos(self) -> np.ndarray:
        """The rows that an estimate counts."""
        return np.array([edit == AS_TAKEN for edit in self.edits] or [True] * len(self.labels))

    @cached_property
    def undisturbed(self) -> np.ndarray:
        """The rows that set the threshold."""
        return np.array([not edit.disturbs for edit in self.edits] or [True] * len(self.labels))

    @property
    def decays(self) -> tuple[float, ...]:
        return DECAYS[:-1] if self.edits else DECAYS

    @cached_property
    def drawn(self) -> np.ndarray:
        """The rows whose defect is synthetic."""
        return np.array([bool(edit.defect_seed) for edit in self.edits] or [False] * len(self.labels))

    @property
    def made_up(self) -> bool:
        """Drawn or healed tiles stand in for one side."""
        return bool(self.drawn.any()) or self.healed

    @property
    def healed(self) -> bool:
        return any(edit.healed for edit in self.edits)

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
        return self.split(FOLDS)

    def split(self, most: int) -> list[np.ndarray]:
        """Masks of the held-out rows. A group is never split, and each training part has tiles of both sides."""
        labels, groups = self.labels[self.undisturbed], self.groups[self.undisturbed]
        # The sides are bad and good tiles or, where all pass, the commonest grade and the rest.
        sides = labels != np.bincount(labels).argmax() if self.all_pass else self.failing[labels]
        distinct = min(len(np.unique(groups[side])) for side in (sides, ~sides))
        if distinct >= 2:
            count = min(most, distinct)
            # By class where every class can reach each fold, else by side.
            strata = labels if np.bincount(labels).min() >= count else sides
            splitter = StratifiedGroupKFold(count, shuffle=True, random_state=self.seed)
            with warnings.catch_warnings(action="ignore"):
                held = [groups[test] for _, test in splitter.split(strata, strata, groups) if len(test)]
            if all(len(np.unique(sides[~np.isin(groups, each)])) == 2 for each in held):
                return [np.isin(self.groups, each) for each in held]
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
    breadth: int
    """How many they are, if all of one learnt map count as one."""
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

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(*(column[rows] for column in self))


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
                problem.candidates.breadth(selected),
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


def within_noise(tuned: TunedRung, best: TunedRung, problem: Problem, rows: np.ndarray) -> bool:
    gap = Measure(best.merit.value - tuned.merit.value, best.merit.influence - tuned.merit.influence)
    groups, bad = problem.groups[rows], problem.bad[rows]
    fewest = min(len(np.unique(groups[side])) for side in (bad, ~bad) if side.any())
    return gap.value <= gap.error(groups) * NOISE + NOISE_TILES / fewest


def choose_design(problem: Problem, rungs: list[Rung], rows: np.ndarray, cap: float) -> Design:
    """The model and its threshold, from the out-of-fold results of `rows` alone."""
    rows = rows & problem.undisturbed
    tunings = [tune(problem, rung, rows) for rung in rungs]
    # On a print, the features that compare each face are worth more than maps, which know no faces.
    if problem.drawn.any() and problem.candidates.learnt and problem.candidates.faces is None:
        most = len(np.unique(problem.groups[rows])) / TILES_A_FEATURE
        tunings = [tuned for tuned in tunings if len(tuned.rung.selected) <= most] or tunings
    best = max(tunings, key=lambda tuned: tuned.merit.value)
    rivals = [tuned for tuned in tunings if within_noise(tuned, best, problem, rows)]
    # More features catch more of the real defects that drawn ones stand for, and more of a thinly spread signal.
    if problem.drawn.any() or (problem.edits and best.merit.value < SPREAD):
        tuned = max(rivals, key=lambda each: len(each.rung.selected))
    else:
        tuned = min(rivals, key=lambda each: each.rung.breadth)
    margin = choose_margin(tuned.rung.excess[rows & ~problem.bad], cap)
    # Nor do drawn defects say how faint real ones are, so no gap to them is worth keeping.
    rows = rows & ~problem.drawn
    # Bad tiles are left to the score, so that the threshold lies in the gap where there is one.
    bad, unknown = problem.bad[rows], (~problem.bad & (tuned.rung.excess > margin))[rows]
    # A healed tile keeps any defect that nobody marked, and one such would lift the threshold over all real ones.
    allowed = HEALED_CAP if problem.healed else metrics.allowed_share(cap, problem.groups[rows][~bad])
    threshold = metrics.choose_threshold(bad, problem.scores(tuned.chances[rows]), unknown, allowed)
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
        metrics.rate_interval(~judged.rejected[bad], groups[bad]) if bad.any() else None,
        None if bad.all() else metrics.rate_interval(judged.rejected[~bad], groups[~bad]),
    )
