"""Brings feature values to the network's scale, in training and on the device alike."""

import numpy as np

from edge.model.manifest import Normalisation


class Normaliser:
    def __init__(self, normalisation: Normalisation) -> None:
        self._offset = np.array(normalisation.offset, np.float32)
        self._gain = np.array(normalisation.gain, np.float32)
        self._least = np.array(normalisation.least, np.float32)
        self._most = np.float32(normalisation.most)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`values` is float32: one row, or a table."""
        scaled = (values - self._offset) * self._gain
        return np.minimum(np.maximum(scaled, self._least, out=scaled), self._most, out=scaled)
