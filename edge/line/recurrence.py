"""Notices a kind of defect that keeps coming at one place on the tile. It is pure, and quick."""

from collections import deque
from math import comb
from typing import NamedTuple

from edge.terms.defects import EDGE_SHARE, LEFT_OUT, Defect, insets
from edge.terms.verdict import Verdict

TILES, DEFECTS = 500, 100
"""It remembers so many of the latest defects, from so many tiles."""
A_TILE = 4
"""Only the surest are looked at."""
NEAR = 0.03
"""Of a side."""
LEAST_TILES, CHANCE = 5, 1e-7
"""So many must have it there, and be as unlikely to by chance."""


class _Seen(NamedTuple):
    tile: int
    kind: str
    x: float
    y: float


class Recurrence:
    def __init__(self) -> None:
        self._tiles = 0
        self._seen: deque[_Seen] = deque(maxlen=DEFECTS)

    def add(self, verdict: Verdict) -> str:
        """What keeps coming and where, or an empty string."""
        self._tiles += 1
        while self._seen and self._seen[0].tile <= self._tiles - TILES:
            self._seen.popleft()
        defects = [defect for defect in verdict.defects[:A_TILE] if defect.zone != LEFT_OUT]
        self._seen.extend(_Seen(self._tiles, defect.kind, *defect.middle) for defect in defects)
        return next(filter(None, map(self._recurs, defects)), "")

    def _recurs(self, defect: Defect) -> str:
        x, y = defect.middle
        alike = [seen for seen in self._seen if seen.kind == defect.kind]
        tiles = len({seen.tile for seen in alike if abs(seen.x - x) <= NEAR and abs(seen.y - y) <= NEAR})
        if tiles < LEAST_TILES or comb(len(alike) - 1, tiles - 1) * _chance(defect) ** (tiles - 1) > CHANCE:
            return ""
        return (
            f"It is {defect.kind}, {x:.0%} from the left and {y:.0%} from the top, on {tiles} recent tiles."
        )


def _chance(defect: Defect) -> float:
    """That another of its kind lies near it by chance. Chips gather at the rim, and what is long has little room."""
    left, top, right, bottom = defect.on_tile
    chance = 1.0
    for extent, inset in zip((right - left, bottom - top), insets(defect.on_tile), strict=True):
        room = 2 * NEAR / max(1 - extent, 2 * NEAR)
        chance *= max(room, 0.5) if inset < EDGE_SHARE else room
    return chance
