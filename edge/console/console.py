"""What every page has to hand: the line, its journal, and the way to ask for a change."""

import socket
import time
from contextlib import AbstractContextManager

from edge.config import Config
from edge.config.recipe import for_product, product_of
from edge.console.evidence import Evidence
from edge.console.guide import Guide
from edge.console.logins import Logins
from edge.console.shifts import Span, stretch_at
from edge.daemon.control import Request, ask, ask_to_change
from edge.journal import browse
from edge.journal.reader import Reader, Stretch, read_journal
from edge.plant.metrics import Metrics
from edge.plant.poller import POLL_S, Poller
from edge.terms.changes import Change
from edge.terms.errors import TilegateError
from edge.terms.status import Status

UNSAVED_REVIEWS = 500
CHANGE_S = 3.0
"""A slower change goes on, and the banner says so."""


class Console:
    def __init__(self, config: Config, poller: Poller) -> None:
        self.config, self.poller = config, poller
        self.name = config.console.name or socket.gethostname()
        self.logins = Logins(config.console.operators)
        self.metrics = Metrics(poller)
        self.evidence = Evidence(config.journal.folder)
        self.guide = Guide(config)
        self._reviews: dict[int, browse.Review] = {}

    @property
    def status(self) -> Status:
        if status := self.poller.view.status:
            return status
        raise TilegateError("The line's daemon does not answer. Wait a moment, then see its log.")

    @property
    def running(self) -> Config:
        """The configuration as the running recipe changes it."""
        status = self.poller.view.status
        return for_product(self.config, status.recipe, product_of(status.product)) if status else self.config

    def ask(self, request: Request) -> Status:
        return ask(self.config.runtime_folder, request)

    def change(self, request: Change) -> None:
        """Returns once the change runs, and the pages show it."""
        until_s = time.monotonic() + CHANGE_S
        if problem := ask_to_change(self.config.runtime_folder, request, CHANGE_S).problem:
            raise TilegateError(f"Nothing has changed. {problem}")
        beats = self.poller.view.beats
        while self.poller.view.beats < beats + 2 and time.monotonic() < until_s:
            time.sleep(POLL_S / 5)

    def journal(self) -> AbstractContextManager[Reader]:
        return read_journal(self.config.journal.folder)

    def stretch(self, span: Span = "shift", at_ms: int | None = None) -> Stretch:
        return stretch_at(at_ms or time.time_ns() // 1_000_000, span, self.config.console.shift_starts)

    def reviews(self, reader: Reader, tiles: list[int]) -> dict[int, browse.Review]:
        """With those that the journal will only show after its next commit."""
        return browse.reviews(reader, min(tiles, default=0), max(tiles, default=0)) | self._reviews

    def reviewed_labels(self, reader: Reader, recipe: str) -> list[str]:
        latest = {review.label for review in self._reviews.values() if review.recipe == recipe}
        return sorted((browse.reviewed_labels(reader, recipe) | latest) - {""})

    def note_review(self, tile: int, review: browse.Review) -> None:
        self._reviews = dict([*self._reviews.items()][-UNSAVED_REVIEWS:]) | {tile: review}
