"""Fits the two normalisations that training compares."""

import msgspec
import numpy as np

from edge.model.manifest import Normalisation

NAMES = ("z-score", "min-max")
Z_LIMIT = 5.0
"""Without a limit one wild tile would set the int8 scale, and leave few steps for all the rest."""


def fit_normalisation(name: str, table: np.ndarray, floors: np.ndarray) -> Normalisation:
    """z-score gives mean 0 and deviation 1; min-max gives -1 to 1. A constant column becomes 0.

    Values under their column's floor are raised to it first.
    """
    table = np.maximum(table, floors)
    low, high = table.min(axis=0).astype(float), table.max(axis=0).astype(float)
    if name == "z-score":
        offset, spread, limit = table.mean(axis=0, dtype=float), table.std(axis=0, dtype=float), Z_LIMIT
    else:
        offset, spread, limit = (high + low) / 2, (high - low) / 2, 1.0
    gain = np.divide(1, spread, out=np.zeros_like(spread), where=(high > low) & (spread > 1e-30))
    least = np.maximum((np.maximum(floors, np.finfo(np.float32).min) - offset) * gain, -limit)
    return Normalisation(name, tuple(offset.tolist()), tuple(gain.tolist()), tuple(least.tolist()), limit)


def of_columns(normalisation: Normalisation, columns: np.ndarray | slice) -> Normalisation:
    name, offset, gain, least, most = msgspec.structs.astuple(normalisation)
    offset, gain, least = (tuple(np.array(numbers)[columns].tolist()) for numbers in (offset, gain, least))
    return Normalisation(name, offset, gain, least, most)
