"""What each browser is doing in Review, so that its queue stays steady and no other gets its tile."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.journal.rows import RecordedTile
from edge.terms.defects import Marking

HOLD_S = 300
"""After so long, a tile that was left open may go to another screen."""
MOST_SCREENS = 50
MOST_UNDONE = 50


class Stored(NamedTuple):
    tile: RecordedTile
    label: str
    marks: tuple[Marking, ...]
    """As they stood on the page, before any took the label."""


@dataclass(eq=False)
class Screen:
    tile: int = 0
    """The id of the one that it shows."""
    seen_s: float = 0.0
    skipped: set[int] = field(default_factory=set)
    stored: deque[Stored] = field(default_factory=lambda: deque(maxlen=MOST_UNDONE))
    undone: Stored | None = None


class Screens:
    def __init__(self) -> None:
        self._screens: dict[str, Screen] = {}
        self._turn = threading.Lock()

    @contextmanager
    def using(self, token: str) -> Iterator[Screen]:
        """One at a time."""
        with self._turn:
            screen = self._screens.pop(token, None) or Screen()
            screen.seen_s = time.monotonic()
            self._screens = dict([*self._screens.items(), (token, screen)][-MOST_SCREENS:])
            yield screen

    def held_from(self, screen: Screen) -> set[int]:
        others = (other for other in self._screens.values() if other is not screen)
        return {other.tile for other in others if screen.seen_s < other.seen_s + HOLD_S}
