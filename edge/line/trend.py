"""Follows one sign from block to block, and says how far it has moved.

A block is summed up by the mean of its middle half. The scatter of those means, not of single tiles,
says what chance can do: real tiles come in runs.
"""

from collections import deque
from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from edge.terms.signs import Cause, Sign

BLOCK_TILES = 50
WINDOWS = (10, 40)
"""In blocks. The short one answers quickly, and the long one sees a smaller shift."""
SURE = 6.0
"""In standard errors. A day brings some hundred thousand comparisons."""
LEAST_SPREADS = 0.4
"""A shift matters only if it is this large against the deviation from tile to tile."""
UNTELLING_FACTOR = 2.0
"""A sign that tells no cause must move this much further, so that one which does can speak first."""
RUN_BLOCKS = 4
"""The longest run of like tiles that is taken for chance."""
SCATTER_BLOCKS = 200
LEAST_MARGIN = 0.01
SHARE_TO_TELL = 0.6
SHORT_OF_ALARM = 0.9

# Of a normal distribution.
DEVIATIONS_IN_80_PERCENT = 2.56
MEAN_STEP_DEVIATIONS = 1.13


class Shift(NamedTuple):
    strength: float
    """At 1 it raises an alarm."""
    evidence: float
    """At 1 it can name the cause of an alarm, which takes less."""
    sign: Sign
    size: float
    since: str

    @property
    def cause(self) -> Cause | None:
        return self.sign.causes[self.size > 0] if self.sign.causes else None


class Trend:
    """One sign: its first blocks, and its latest."""

    def __init__(self, sign: Sign) -> None:
        self._sign = sign
        self._blocks = 0
        self._spread = 0.0
        """From tile to tile."""
        self._step = 0.0
        """The mean step between nearby blocks. It shows their scatter, and is blind to a slow change."""
        self._first: list[float] = []
        self._latest: deque[float] = deque(maxlen=WINDOWS[-1])

    def add(self, values: list[float]) -> Shift:
        values.sort()
        level, tenth = _middle_mean(values), len(values) // 10
        self._blocks += 1
        self._latest.append(level)
        if len(self._first) < WINDOWS[-1]:
            self._first.append(level)
            spread = (values[-1 - tenth] - values[tenth]) / DEVIATIONS_IN_80_PERCENT
            self._spread += (spread - self._spread) / self._blocks
        if self._blocks > RUN_BLOCKS:
            step = abs(level - self._latest[-1 - RUN_BLOCKS])
            self._step += (step - self._step) / min(self._blocks - RUN_BLOCKS, SCATTER_BLOCKS)
        if self._blocks < WINDOWS[0]:
            return Shift(0.0, 0.0, self._sign, 0.0, "")
        latest = list(self._latest)
        return max(
            [self._against_training(latest), *self._against_start(latest)], key=lambda found: found.strength
        )

    def _against_training(self, latest: list[float]) -> Shift:
        level = _middle_mean(latest[-WINDOWS[0] :])
        (low, high), (below, above) = self._sign.usual, self._sign.margins
        strength = 0.0
        if not low <= level <= high:
            strength = max(
                (low - level) / max(below, LEAST_MARGIN), (level - high) / max(above, LEAST_MARGIN)
            )
        return Shift(strength, strength / SHARE_TO_TELL, self._sign, level - (low + high) / 2, "in training")

    def _against_start(self, latest: list[float]) -> Iterator[Shift]:
        scatter = max(self._step / MEAN_STEP_DEVIATIONS, self._spread / sqrt(BLOCK_TILES))
        scatter *= 1 + 2 * WINDOWS[0] / self._blocks  # An early estimate may be well too low.
        sign = self._sign
        for window in WINDOWS:
            before = self._first[: max(0, self._blocks - window)]
            if len(before) >= WINDOWS[0]:
                start = _middle_mean(before)
                shift = _middle_mean(latest[-window:]) - start
                chance = max(
                    LEAST_SPREADS * self._spread, SURE * scatter * sqrt(1 / window + 1 / len(before))
                )
                strength = abs(shift) / max(chance, sign.least) / (1 if sign.causes else UNTELLING_FACTOR)
                if (
                    window == WINDOWS[0]
                    and strength > SHORT_OF_ALARM
                    and not _holds(latest[-window:], start, shift)
                ):
                    strength = SHORT_OF_ALARM
                evidence = abs(shift) / max(SHARE_TO_TELL * chance, sign.faint * sign.least)
                yield Shift(strength, evidence, sign, shift, "at the start")


def _holds(levels: list[float], start: float, shift: float) -> bool:
    """Drift shows in all blocks but one at most. Two odd batches that come close together do not."""
    return sum((level - start) / shift < 1 / 3 for level in levels) <= 1


def _middle_mean(values: list[float]) -> float:
    quarter = len(values) // 4
    middle = sorted(values)[quarter : len(values) - quarter]
    return sum(middle) / len(middle)
