"""Decides whether the line has drifted, and why. It is pure, and does a little work for every tile."""

from collections import deque
from collections.abc import Sequence
from math import dist
from operator import attrgetter
from typing import NamedTuple

from edge.line.trend import BLOCK_TILES, Shift, Trend
from edge.terms.signs import Cause, Signs
from edge.terms.verdict import Verdict

BURST = (2, 8)
"""While so many of the last so many tiles are defective, those that pass are suspect too."""
LASTING_TILES = 400
"""What lasts this long is no burst. If nine tiles in ten are defective, even those are then watched."""
CLEAR_BELOW = 0.6
"""An alarm comes at a strength of 1, and goes below this."""
OUTWEIGH = 1.5
"""Another cause must be this much stronger to replace the one that was named."""


class Drift(NamedTuple):
    cause: Cause
    detail: str

    @property
    def alarm(self) -> str:
        return f"drift-{self.cause}"


class DriftWatch:
    def __init__(self, signs: Signs) -> None:
        self._signs = signs
        self.drift: Drift | None = None
        self._trends = [Trend(sign) for sign in signs.signs]
        self._defective: deque[bool] = deque(maxlen=BURST[1])
        self._bursting = self._collapse = 0
        self._filling: list[Sequence[float]] = []
        self._block: list[Sequence[float]] = []
        self._shifts: list[Shift] = []

    def add(self, verdict: Verdict) -> None:
        if not (self._trends and verdict.cells) or self._leaves_out(verdict):
            return
        self._filling.append(self._values(verdict))
        if self._block:
            # The last block is worked off while this one fills, so that no tile holds up a gate.
            due = -(-len(self._trends) * len(self._filling) // BLOCK_TILES)
            for place in range(len(self._shifts), due):
                self._shifts.append(self._trends[place].add([values[place] for values in self._block]))
        if len(self._filling) == BLOCK_TILES:
            if self._shifts:
                self._conclude(self._shifts)
            self._block, self._filling, self._shifts = self._filling, [], []

    def _leaves_out(self, verdict: Verdict) -> bool:
        defective = verdict.score >= self._signs.threshold
        self._defective.append(defective)
        burst = sum(self._defective) >= BURST[0]
        self._bursting = _tally(self._bursting + (1 if burst else -1))
        self._collapse = _tally(self._collapse + (1 if defective else -9))
        return self._collapse < LASTING_TILES if defective else burst and self._bursting < LASTING_TILES

    def _values(self, verdict: Verdict) -> Sequence[float]:
        if not (colour := verdict.colour):
            return verdict.features + verdict.cells
        lot = min(self._signs.lots, key=lambda lot: dist(lot, colour))
        return (
            *verdict.features,
            *verdict.cells,
            *(own - usual for own, usual in zip(colour, lot, strict=True)),
        )

    def _conclude(self, shifts: list[Shift]) -> None:
        strongest = max(shifts, key=attrgetter("strength"))
        if strongest.strength < (CLEAR_BELOW if self.drift else 1):
            self.drift = None
            return
        # A dim lamp or a dirty lens moves much else, tints included. The product is what remains.
        telling = [shift for shift in shifts if shift.cause and shift.evidence >= 1]
        of_the_camera = [shift for shift in telling if shift.cause != "product"]
        named = max(of_the_camera or telling, key=attrgetter("evidence"), default=strongest)
        cause = named.cause or "product"
        if self.drift:
            standing = [shift.evidence for shift in of_the_camera if shift.cause == self.drift.cause]
            if cause == self.drift.cause or named.evidence < OUTWEIGH * max(standing, default=1):
                return
            if named.strength < 1 or not named.cause:
                return
        self.drift = Drift(cause, named.sign.tell(named.size, named.since))


def _tally(tiles: int) -> int:
    return min(max(tiles, 0), LASTING_TILES + BLOCK_TILES)
