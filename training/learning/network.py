"""The float network: one hidden layer, from normalised features to a logit for each class."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

HIDDEN_UNITS = 24
ITERATIONS = 50
ABSENT_LOGIT = -30.0
LEAST_SWING = 1e-4
"""A hidden unit that moves no logit by this much is left out."""


class Network(NamedTuple):
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def hidden(self, table: np.ndarray) -> np.ndarray:
        return np.maximum(table @ self.hidden_weights + self.hidden_bias, 0)

    def logits(self, table: np.ndarray) -> np.ndarray:
        return self.hidden(table) @ self.output_weights + self.output_bias

    def chances(self, table: np.ndarray) -> np.ndarray:
        return softmax(self.logits(table).astype(float), axis=1)


def class_weights(labels: np.ndarray) -> np.ndarray:
    """For each row, with a mean of 1. A rare class is lifted halfway, so that its few tiles are not learnt by heart."""
    weights = np.bincount(labels)[labels] ** -0.5
    return weights / weights.mean()


def fit_network(
    table: np.ndarray,
    labels: np.ndarray,
    classes: int,
    decay: float,
    seed: int,
    weights: np.ndarray | None = None,
) -> Network:
    """`labels` run from 0 to `classes` - 1, and a fold may lack some."""
    # Centred and scaled as a whole, so that `decay` means the same after any normalisation.
    centre, spread = table.mean(axis=0), float(table.std(axis=0).mean()) or 1.0
    fitted = MLPClassifier(
        (HIDDEN_UNITS,), alpha=decay, solver="lbfgs", max_iter=ITERATIONS, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted.fit(
            (table - centre) / spread,
            labels,
            sample_weight=class_weights(labels) if weights is None else weights,
        )
    first = fitted.coefs_[0] / spread
    second, bias = fitted.coefs_[1], fitted.intercepts_[1]
    if len(fitted.classes_) == 2:
        # scikit-learn gives two classes one logistic output.
        second, bias = second * [-0.5, 0.5], bias * [-0.5, 0.5]
    outputs, biases = np.zeros((HIDDEN_UNITS, classes)), np.full(classes, ABSENT_LOGIT)
    outputs[:, fitted.classes_], biases[fitted.classes_] = second, bias
    layers = (first, fitted.intercepts_[0] - centre @ first, outputs, biases)
    return Network(*(layer.astype(np.float32) for layer in layers))


def averaged(members: Sequence[tuple[np.ndarray, Network]], table: np.ndarray) -> Network:
    """One network whose logits are the mean of the members', each of which takes some columns of `table`.

    Every hidden unit peaks at 1 on `table`, since in int8 they share one scale.
    """
    places, networks = zip(*members, strict=True)
    identity = np.eye(table.shape[1], dtype=np.float32)
    whole = Network(
        np.hstack(
            [identity[:, own] @ each.hidden_weights for own, each in zip(places, networks, strict=True)]
        ),
        np.hstack([each.hidden_bias for each in networks]),
        np.vstack([each.output_weights for each in networks]) / len(networks),
        np.mean([each.output_bias for each in networks], axis=0),
    )
    hidden = whole.hidden(table)
    swing = np.ptp(hidden, axis=0) * np.abs(whole.output_weights).max(axis=1)
    kept = swing >= min(LEAST_SWING, swing.max())
    peaks = np.maximum(hidden.max(axis=0)[kept], 1e-6)
    return Network(
        whole.hidden_weights[:, kept] / peaks,
        whole.hidden_bias[kept] / peaks,
        whole.output_weights[kept] * peaks[:, None],
        whole.output_bias + hidden.mean(axis=0)[~kept] @ whole.output_weights[~kept],
    )
