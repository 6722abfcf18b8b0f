"""The range of each feature outside which a tile is unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.features.catalogue import FEATURES, LOOKS, top_feature
from edge.features.learnt import TOPS
from edge.model.manifest import Range

LEAST_MARGIN = 2.0
"""In deviations, beyond the most extreme training tiles."""
TRIM = 0.002
"""The share of tiles at each end that is taken for mislabelled or freak pictures."""
SHARE_OF_CAP = 0.2
"""Unknown good tiles may take this much of the false-reject cap."""
PICTURE_RESOLUTION = 0.06
"""The least deviation of a catalogue feature: on very even tiles, one grey level is no surprise."""


class Envelope(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    spread: np.ndarray

    def excess(self, table: np.ndarray) -> np.ndarray:
        """For each row, how many deviations its worst feature lies outside."""
        return (np.maximum(table - self.high, self.low - table) / self.spread).max(axis=1, initial=0)

    def widened(self, margins: np.ndarray) -> Range:
        limit = np.finfo(np.float32).max / 2
        low, high = np.clip(
            [self.low - margins[0] * self.spread, self.high + margins[1] * self.spread], -limit, limit
        )
        return Range(tuple(low.tolist()), tuple(high.tolist()))


def fit_envelopes(
    table: np.ndarray, bad: np.ndarray, usual: np.ndarray, pictures: bool
) -> tuple[Envelope, Envelope]:
    """Of the tiles that pass, and of all tiles.

    Only the `usual` rows set the spread: disturbed ones would double the blur that is let through.
    """
    table = table.astype(float)
    floor = PICTURE_RESOLUTION if pictures else 0.1 * table.std(axis=0) + 1e-30
    passing = table[~bad]
    low, high = np.quantile(passing, [TRIM, 1 - TRIM], axis=0)
    spread = np.maximum(table[~bad & usual].std(axis=0), floor)
    return Envelope(low, high, spread), Envelope(table.min(axis=0), table.max(axis=0), spread)


def margins_for(features: Sequence[str], margin: float, pictures: bool) -> np.ndarray:
    """Below and above each feature's range."""

    def of(name: str) -> tuple[float, float]:
        if pictures and (look := FEATURES[name].map) in LOOKS:
            # No tile is too clean for a map, and on a clean one the kind is a guess.
            return np.inf, margin if name in [top_feature(look, cells) for cells in TOPS] else np.inf
        # Sharpness keeps the least, however jumpy another feature is: a blurred tile has not been seen.
        return (LEAST_MARGIN,) * 2 if pictures and name == "sharpness" else (margin, margin)

    return np.array([of(name) for name in features]).T


def choose_margin(good_excess: np.ndarray, cap: float) -> float:
    """From how far held-out good tiles fell outside."""
    needed = np.quantile(good_excess, 1 - SHARE_OF_CAP * cap, method="higher") if len(good_excess) else 0
    return max(LEAST_MARGIN, float(needed))
