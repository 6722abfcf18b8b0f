"""One thread asks the daemon how the line is doing, however many browsers and PLCs want to know."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from edge.daemon.control import GetTiles, ask_for_reply
from edge.terms.errors import TilegateError
from edge.terms.records import TileRecord
from edge.terms.status import Counts, Status
from edge.terms.verdict import REJECT_KINDS, rejected_for, verdict_word

POLL_S = 0.05
STALE_S = 1.0
"""After this long without an answer, the line counts as offline."""
KEPT_TILES = 100


class SettledTile(NamedTuple):
    """A tile whose fate is settled."""

    sequence: int
    """1 for the daemon's first. A gap means that results were not fetched in time."""
    at_ms: int
    tile: TileRecord

    @property
    def verdict(self) -> str:
        return verdict_word(self.tile.verdict)

    @property
    def rejected_for(self) -> str:
        return rejected_for(self.tile.verdict)

    @property
    def label(self) -> str:
        return self.tile.verdict.label if self.tile.verdict else ""


class View(NamedTuple):
    status: Status | None = None
    """None while the daemon does not answer."""
    results: tuple[SettledTile, ...] = ()
    """The latest first."""
    beats: int = 0
    """How often the daemon has answered."""


Listener = Callable[[View, list[SettledTile]], None]
"""Called after each poll with the new results, the earliest first. It must not wait."""


class Poller:
    def __init__(self, runtime_folder: Path) -> None:
        self.listeners: list[Listener] = []
        self._folder = runtime_folder
        self._view = View()
        self._heard_s = 0.0

    @property
    def view(self) -> View:
        return self._view if time.monotonic() - self._heard_s < STALE_S else self._view._replace(status=None)

    def run(self) -> None:
        while True:
            if not self.poll():
                time.sleep(POLL_S)

    def poll(self) -> bool:
        """True if more results are waiting."""
        last, new, behind = self._view, [], False
        try:
            reply = ask_for_reply(
                self._folder, GetTiles(after=last.results[0].sequence if last.results else 0)
            )
        except TilegateError:
            pass
        else:
            new = [
                SettledTile(number, wall_ms(tile.at_ns), tile)
                for number, tile in enumerate(reply.tiles, reply.first)
            ]
            self._view = View(reply.status, (*new[::-1], *last.results)[:KEPT_TILES], last.beats + 1)
            self._heard_s = time.monotonic()
            behind = reply.more
        for listener in self.listeners:
            listener(self.view, new)
        return behind


def every_kind(counts: Counts) -> dict[str, int]:
    """With the zeros, so that a first reject shows as a rise."""
    return {kind: counts.rejected_for.get(kind, 0) for kind in REJECT_KINDS}


def wall_ms(at_ns: int) -> int:
    return (at_ns + time.time_ns() - time.monotonic_ns()) // 1_000_000
