"""The estimate: each tile as judged by a model that was chosen without it."""

from typing import NamedTuple

import numpy as np

from edge.model.manifest import Estimate
from training.learning import metrics
from training.learning.design import Limits, choose_design
from training.learning.problem import Problem
from training.learning.study import Rung


class HeldOut(NamedTuple):
    """Each row as judged by a selection, network, tuning and threshold that came from other folds."""

    scores: np.ndarray
    guesses: np.ndarray
    """Places among the classes, with `NO_CLASS` after the last."""
    rejected: np.ndarray

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(*(column[rows] for column in self))


def hold_out(problem: Problem, rungs: list[Rung], limits: Limits) -> HeldOut:
    rows = len(problem.labels)
    result = HeldOut(np.zeros(rows), np.zeros(rows, int), np.zeros(rows, bool))
    for held in problem.folds:
        design = choose_design(problem, rungs, ~held, limits)
        chances = design.chances[held]
        result.scores[held] = problem.scores(chances)
        result.rejected[held] = (result.scores[held] >= design.threshold) | (
            design.excess[held] > design.margin
        )
        result.guesses[held] = problem.guesses(chances, result.rejected[held])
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
