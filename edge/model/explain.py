"""The features that decided a tile's verdict, for the engineer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.model.model import Model


class Reason(NamedTuple):
    name: str
    words: str
    value: float
    low: float
    high: float
    """Nine in ten good tiles lie between `low` and `high`."""
    push: float
    """How much the value raises the log odds of a reject, against a good tile's."""
    unknown: bool
    """The value lies far outside all that the model was trained on."""


def explain(model: Model, values: Sequence[float]) -> list[Reason]:
    """`values` are a verdict's features. The most deciding comes first."""
    manifest = model.manifest
    row, low, high = np.array(values, np.float32), np.array(manifest.usual.low), np.array(manifest.usual.high)
    good = ((low + high) / 2).astype(np.float32)
    verdict = model.decide(row)
    familiar = manifest.familiar_reject if verdict.score >= manifest.threshold else manifest.familiar_pass
    this, usual = model.log_odds(row), model.log_odds(good)
    reasons = []
    for index, name in enumerate(manifest.features):
        only = np.arange(len(row)) == index
        # The mean of taking the value from this tile and of giving it to a good one. Either alone
        # reads zero when the network is at its limit.
        push = (
            this
            - model.log_odds(np.where(only, good, row))
            + model.log_odds(np.where(only, row, good))
            - usual
        ) / 2
        unknown = not familiar.low[index] <= row[index] <= familiar.high[index]
        reasons.append(
            Reason(
                name,
                model.describe(name),
                float(row[index]),
                float(low[index]),
                float(high[index]),
                push,
                unknown,
            )
        )
    return sorted(
        reasons,
        key=lambda r: (not r.unknown, -r.push, -abs(2 * r.value - r.low - r.high) / (r.high - r.low + 0.1)),
    )
