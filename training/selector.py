"""Feature selection by a concave SVM programme, after Bradley, Mangasarian and Street (1998)."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from training.svm import solve_svm

FIRST_LEAN = 0.25
LEAST_PENALTY = 1e-3
"""Keeps a programme bounded once the count of a feature has levelled off."""


class Prices(NamedTuple):
    """What features cost when they share work."""

    steps: np.ndarray
    """The price of each step."""
    needs: sparse.csc_array
    """(steps, features): 1 where the feature needs the step."""

    def of(self, columns: np.ndarray) -> float:
        """The price of some features together, with each step paid for once."""
        return float(self.steps[self.needs[:, columns].sum(axis=1) > 0].sum())


class ConcaveSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns that a linear SVM needs when each one in use is charged for.

    It minimises

        (1 - λ) (Σy/m + Σz/k)  +  λ Σ_s p_s (1 - exp(-α u_s))

    where y and z are the margin errors of the two classes, and u_s sums |w| over the features that
    need step s. Without `prices` each feature is its own step at p = 1, and the second term is a
    smooth count of features. That term is concave, so replacing it by its tangent gives a linear
    programme whose solution cannot raise the objective; this repeats until nothing moves.

    With more than two classes, each is set against the rest, weighted by its size, and a step that
    one of them pays for is paid for all. Columns should be normalised first. Choose `trade_off` (λ)
    as any parameter, for instance by `GridSearchCV` with `GroupKFold`. With `warm_start`,
    a fit begins from the columns of the last one, which saves time along a ladder of trade-offs.
    """

    def __init__(
        self,
        trade_off: float = 0.1,
        alpha: float = 5.0,
        max_iter: int = 10,
        prices: Prices | None = None,
        warm_start: bool = False,
    ) -> None:
        self.trade_off = trade_off
        self.alpha = alpha
        self.max_iter = max_iter
        self.prices = prices
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any) -> Self:
        table, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        self.classes_, counts = np.unique(labels, return_counts=True)
        if len(self.classes_) < 2:
            raise ValueError("Selection needs two classes or more, and y has one class.")
        if not 0 < self.trade_off < 1:
            raise ValueError(f"trade_off must lie between 0 and 1, not {self.trade_off}.")
        # One factor for the whole table, so that λ and α mean the same after any normalisation.
        spread, centre = float(table.std(axis=0).mean()) or 1.0, table.mean(axis=0)
        table = (table - centre) / spread
        two = len(counts) == 2
        signs = [np.where(labels == name, 1.0, -1.0) for name in self.classes_[two:]]
        shares = np.ones(1) if two else counts / counts.max()
        columns = table.shape[1]
        steps, needs = self.prices or Prices(np.ones(columns), sparse.eye_array(columns, format="csc"))
        steps = steps / (needs.T @ steps).mean() * self.trade_off / (1 - self.trade_off) / self.alpha

        weights, offsets = np.zeros((len(signs), columns)), np.zeros(len(signs))
        # The first programme is the 1-norm SVM, leaning only a little on price. Charged in full for maps
        # that nothing shares yet, a good feature on a dear map would never get to show its worth.
        alone = needs.T @ steps
        tangent = self.alpha * alone.mean() * (alone / alone.mean()) ** FIRST_LEAN
        if not (self.warm_start and np.shape(getattr(self, "_first", ())) == weights.shape):
            self._first = weights.copy()
        self.objective_: list[float] = []
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            before = weights.copy()
            for row, (sign, share) in enumerate(zip(signs, shares, strict=True)):
                start = np.flatnonzero(weights[row] if self.n_iter_ > 1 else self._first[row])
                weights[row], offsets[row] = solve_svm(table, sign, tangent / share + LEAST_PENALTY, start)
            if self.n_iter_ == 1:
                self._first = weights.copy()
            use = needs @ np.abs(weights).sum(axis=0)
            tangent = needs.T @ (steps * self.alpha * np.exp(-self.alpha * use))
            errors = [
                _margin_errors(table @ w.astype(table.dtype) - offset, sign)
                for w, offset, sign in zip(weights, offsets, signs, strict=True)
            ]
            count = steps @ -np.expm1(-self.alpha * use)
            self.objective_.append(float((1 - self.trade_off) * (shares @ errors + count)))
            if np.allclose(weights, before, atol=1e-4):
                break
        self.coef_ = weights / spread
        self.intercept_ = -offsets - self.coef_ @ centre
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.any(self.coef_ != 0, axis=0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _margin_errors(decisions: np.ndarray, signs: np.ndarray) -> float:
    errors = np.maximum(1 - signs * decisions, 0)
    return float(errors[signs > 0].mean() + errors[signs < 0].mean())
