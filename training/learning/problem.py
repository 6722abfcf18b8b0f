"""What a study is given: candidate columns, labels and groups; its folds, and what is fitted on each."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from edge.model.labels import likeliest
from edge.model.manifest import Normalisation
from edge.model.normalise import Normaliser
from edge.terms.errors import TilegateError
from training.data.edits import AS_TAKEN, Edit
from training.learning import metrics, normalise
from training.learning.candidates import Candidates
from training.learning.metrics import Measure

FOLDS = 5
DECAYS = (80.0, 20.0, 4.0, 0.4)
"""The last is for tables only. On pictures it gives sure scores that do not carry over to new tiles."""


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
