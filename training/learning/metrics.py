"""AUROC with its uncertainty over distinct tiles, and the rule that sets the threshold."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

Z_95 = 1.96


class Measure(NamedTuple):
    """A figure, and how far each row moves it. Sums and differences of measures add row by row."""

    value: float
    influence: np.ndarray

    def error(self, groups: np.ndarray) -> float:
        """The standard error, with the photos of one tile counted as one observation."""
        return float(np.linalg.norm(np.bincount(groups, self.influence)))


def auroc(positive: np.ndarray, scores: np.ndarray) -> Measure:
    """The influences are DeLong's placement values. With only one side present it is 0.5."""
    influence = np.zeros(len(scores))
    positives, negatives = int(positive.sum()), int((~positive).sum())
    if not positives or not negatives:
        return Measure(0.5, influence)
    ranks = rankdata(scores)
    beats = (ranks[positive] - rankdata(scores[positive])) / negatives
    beaten = 1 - (ranks[~positive] - rankdata(scores[~positive])) / positives
    value = float(beats.mean())
    influence[positive], influence[~positive] = (beats - value) / positives, (beaten - value) / negatives
    return Measure(value, influence)


def auroc_interval(positive: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """A 95% Wilson interval, which stays wide when a few tiles happen to separate perfectly."""
    measure = auroc(positive, scores)
    value, error = measure.value, measure.error(groups)
    fewest = max(1, min(len(np.unique(groups[positive])), len(np.unique(groups[~positive]))))
    # The number of coin tosses that would be as uncertain; no more than the tiles can vouch for.
    count = min(value * (1 - value) / error**2, 4 * fewest) if error > 1e-12 else fewest
    middle = (value + Z_95**2 / (2 * count)) / (1 + Z_95**2 / count)
    half = Z_95 * np.sqrt(value * (1 - value) / count + Z_95**2 / (4 * count**2)) / (1 + Z_95**2 / count)
    return max(0.0, min(value, float(middle - half))), min(1.0, max(value, float(middle + half)))


def balanced_accuracy(labels: np.ndarray, guesses: np.ndarray) -> float:
    return float(np.mean([np.mean(guesses[labels == label] == label) for label in np.unique(labels)]))


def error_rates(bad: np.ndarray, rejected: np.ndarray) -> tuple[float, float]:
    """Escapes as a share of the bad tiles, and false rejects as a share of the good."""
    return float((bad & ~rejected).sum() / max(bad.sum(), 1)), float(
        (~bad & rejected).sum() / max((~bad).sum(), 1)
    )


def choose_threshold(bad: np.ndarray, scores: np.ndarray, unknown: np.ndarray, cap: float) -> float:
    """The fewest escapes plus false rejects, with false rejects within `cap`, unknown tiles included.

    It lies midway, in log odds, in the widest of the gaps that do equally well.
    """
    edges = logit(np.clip(np.unique(np.r_[0, scores[~unknown], 1]), 1e-9, 1 - 1e-9))
    thresholds = expit((edges[:-1] + edges[1:]) / 2)
    effective = np.where(unknown, np.inf, scores)
    escapes = np.searchsorted(np.sort(effective[bad]), thresholds) / max(bad.sum(), 1)
    false_rejects = 1 - np.searchsorted(np.sort(effective[~bad]), thresholds) / max((~bad).sum(), 1)
    errors = np.where(false_rejects <= max(cap, false_rejects[-1]) + 1e-9, escapes + false_rejects, np.inf)
    best = np.flatnonzero(errors <= errors.min() + 1e-9)
    return float(thresholds[best[np.argmax(np.diff(edges)[best])]])
