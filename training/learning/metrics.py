"""AUROC with its uncertainty over distinct tiles, and the rule that sets the threshold."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import beta, rankdata

Z_95 = 1.96
SURETY = 0.7
"""The chance that the false rejects on new tiles keep under the cap. On average they then lie a little under it."""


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
    return _wilson(value, count)


def rate_interval(mistaken: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """95%, for a share of rows. Photos of one tile that go wrong together count as fewer."""
    rate, distinct = float(mistaken.mean()), len(np.unique(groups))
    error = Measure(rate, (mistaken - rate) / len(mistaken)).error(groups)
    count = np.clip(rate * (1 - rate) / error**2, distinct, len(mistaken)) if error > 1e-12 else distinct
    return _wilson(rate, count)


def _wilson(value: float, count: float) -> tuple[float, float]:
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


def allowed_share(cap: float, groups: np.ndarray) -> float:
    """How many of these good tiles may be rejected, for new ones to keep under `cap`. Negative if even none is too many."""
    # Photos of one tile are neither one observation nor as many as there are.
    count = np.sqrt(len(groups) * len(np.unique(groups)))

    def over(rejected: float) -> float:
        return beta.cdf(max(cap, 1e-4), rejected + 1, count - rejected) - SURETY

    return float(brentq(over, -1 + 1e-9, count - 1e-9) / count)


def choose_threshold(bad: np.ndarray, scores: np.ndarray, unknown: np.ndarray, cap: float) -> float:
    """The fewest escapes plus false rejects, with false rejects within `cap`, unknown tiles included.

    It lies midway, in log odds, in the widest of the gaps that do equally well. With no bad tile it is as low
    as the cap lets it be.
    """
    odds = logit(np.clip(np.where(unknown, 1, scores), 1e-9, 1 - 1e-9))
    least = _least_threshold(odds[~bad & ~unknown], cap * (~bad).sum() - (~bad & unknown).sum())
    if not bad.any():
        return float(expit(least))
    edges = np.unique(np.r_[odds[odds > least], least, logit(1 - 1e-9)])
    thresholds = (edges[:-1] + edges[1:]) / 2 if len(edges) > 1 else edges
    escapes = np.searchsorted(np.sort(odds[bad]), thresholds) / bad.sum()
    errors = escapes + 1 - np.searchsorted(np.sort(odds[~bad]), thresholds) / max((~bad).sum(), 1)
    best = np.flatnonzero(errors <= errors.min() + 1e-9)
    return float(expit(thresholds[best[np.argmax(np.diff(edges, append=edges[-1])[best])]]))


def _least_threshold(good: np.ndarray, may_reject: float) -> float:
    """In log odds. Past the highest good tile, the tail is taken to fall off as the highest ones do."""
    falling = np.sort(good)[::-1]
    if not len(falling):
        return 0.0
    if may_reject >= 0:
        return float(np.interp(may_reject, np.arange(len(falling)), falling)) + 1e-6
    tail = falling[: max(4, len(falling) // 5)]
    return (
        float(
            falling[0]
            - (tail[:-1] - tail[-1]).sum() / max(len(tail) - 1, 1) * np.log(max(1 + may_reject, 0.05))
        )
        + 1e-6
    )
