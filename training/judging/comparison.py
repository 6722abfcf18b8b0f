"""The paper's comparison, on the study's own folds: SVM alone, network on all features, network on the selection."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from edge.progress import progress
from training.learning import metrics, normalise, study
from training.learning.design import chances_of
from training.learning.network import fit_network
from training.learning.pipeline import Trained
from training.learning.problem import Problem, fit_part

SVM, ALL, SELECTED = "SVM alone, all features", "Network, all features", "Network, selected features"
ALL_FEATURES_DECAY = 4.0
WIDE = 300
"""A table with more columns goes to the network by so many principal components, which is far quicker."""


class MethodResult(NamedTuple):
    auroc: float | None
    """None where every class passes."""
    balanced_accuracy: float

    @property
    def headline(self) -> float:
        """The figure that `headline_name` names."""
        return self.balanced_accuracy if self.auroc is None else self.auroc


def headline_name(trained: Trained) -> str:
    return "balanced accuracy" if trained.problem.all_pass else "AUROC"


@threadpool_limits.wrap(limits=1)
def compare_methods(trained: Trained) -> dict[str, dict[str, MethodResult]]:
    """For each method, its out-of-fold result under each normalisation."""
    problem = trained.problem
    shape = (len(problem.labels), len(problem.failing))
    chances = {method: {name: np.zeros(shape) for name in normalise.NAMES} for method in (SVM, ALL, SELECTED)}
    for held in progress(problem.folds, "Comparing methods", unit="fold"):
        part = fit_part(problem, ~held)
        for name in normalise.NAMES:
            table = part.normalised(name)
            table -= table[~held].mean(axis=0)
            table /= table[~held].std(axis=0).mean() or 1
            gram = (table @ table[~held].T).astype(float)
            chances[SVM][name][held] = _svm(problem, gram / table.shape[1], held)
            chances[ALL][name][held] = _network(
                problem, table if table.shape[1] <= WIDE else _components(gram, held), held
            )
    members = trained.design.members
    twins = [rung for rung in trained.rungs if any(rung.selected is each.rung.selected for each in members)]
    for name in normalise.NAMES:
        chances[SELECTED][name] = chances_of(
            [study.tune(problem, rung, problem.undisturbed) for rung in twins if rung.normalisation == name]
        )
    return {
        method: {name: result_of(trained, each) for name, each in both.items()}
        for method, both in chances.items()
    }


def _svm(problem: Problem, gram: np.ndarray, held: np.ndarray) -> np.ndarray:
    """A linear SVM for each class against the rest."""
    labels, margins = problem.labels[~held], np.full((held.sum(), len(problem.failing)), -np.inf)
    for label in np.unique(labels):
        svm = SVC(C=3, kernel="precomputed", class_weight="balanced").fit(gram[~held], labels == label)
        margins[:, label] = svm.decision_function(gram[held])
    return softmax(margins, axis=1)


def _components(gram: np.ndarray, held: np.ndarray) -> np.ndarray:
    variances, vectors = np.linalg.eigh(gram[~held])
    keep = np.flatnonzero(variances > 1e-6 * variances[-1])[-WIDE:]
    return (gram @ (vectors[:, keep] / np.sqrt(variances[keep]))).astype(np.float32)


def _network(problem: Problem, table: np.ndarray, held: np.ndarray) -> np.ndarray:
    decay = ALL_FEATURES_DECAY * max(1, table.shape[1] / 10)
    return fit_network(
        table[~held], problem.labels[~held], len(problem.failing), decay, problem.seed
    ).chances(table[held])


def result_of(trained: Trained, chances: np.ndarray) -> MethodResult:
    """Out-of-fold chances get a threshold of their own, and then labels as on the device."""
    problem = trained.problem
    rows = problem.undisturbed
    labels, bad, chances = problem.labels[rows], problem.bad[rows], chances[rows]
    scores, none_unknown = problem.scores(chances), np.zeros(len(chances), bool)
    threshold = metrics.choose_threshold(bad, scores, none_unknown, trained.options.max_false_rejects)
    return MethodResult(
        None if problem.all_pass else metrics.auroc(bad, scores).value,
        metrics.balanced_accuracy(labels, problem.guesses(chances, scores >= threshold)),
    )
