"""The controller's end of the journal. It has no thread, and waits for neither the disk nor the writer."""

import os
import sys
import time
from collections import deque
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from edge.config.journal import MB, JournalSettings
from edge.daemon.child import Child, Program
from edge.daemon.link import encode
from edge.journal.notes import journal_note
from edge.journal.reserve import Batch, Reserve, put_aside
from edge.terms.errors import TilegateError
from edge.terms.records import ModelRecord, Record, Run, TileRecord

BACKLOG_BYTES = 8 * MB
"""Unsaved records are held up to this size. Past it new tiles are counted, and not recorded."""
EVENT_RESERVE_BYTES = MB // 2
SEND_ENTRIES = 100
SILENCE_S = 15.0
CLOSE_S = 3.0
CLOCK_SLIP_NS = 50_000_000
CLOCK_JUMP_NS = 2_000_000_000


class Opening(NamedTuple):
    """What a writer starts with. Lists of entries follow, each entry in MessagePack."""

    settings: JournalSettings
    run: Run
    saved: int
    models: Sequence[ModelRecord]
    reserves: Sequence[Reserve]


class Receipt(msgspec.Struct):
    saved: int
    """How many of the run's entries are stored."""
    problem: str
    last: bool = False


WRITER = Program("edge.daemon.writer", Receipt, batch=True)


class Recorder:
    """Keeps each record until the writer confirms it, so a writer that dies loses none."""

    def __init__(
        self, settings: JournalSettings, rules: Any = None, runtime_folder: Path | None = None
    ) -> None:
        """With a `runtime_folder`, records outlast a stop even if the journal's disk takes nothing at all."""
        self._settings = settings
        self._run = Run(os.urandom(8).hex(), time.time_ns() // 1_000_000, msgspec.json.encode(rules).decode())
        self._reserves = [Reserve(folder) for folder in (settings.folder, runtime_folder) if folder]
        self._sent: deque[bytes] = deque()
        self._unsent: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._saved = 0
        self._lost = 0
        self._models: dict[bool, ModelRecord] = {}
        self._problem = ""
        self._finished = False
        self._offset_ns = _clock_offset_ns()
        self._heard_s = time.monotonic()
        self._writer = Child(WRITER, self._opening)
        self._listen()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if trouble := self.close():
            if not error:
                raise TilegateError(trouble)
            print(f"tilegate: {trouble}", file=sys.stderr)

    def record(self, record: Record) -> None:
        self._follow_clock()
        if isinstance(record, ModelRecord):
            self._models[record.shadow] = record
        self._queue(record)
        self._send()

    def poll(self) -> str:
        """Call a few times a second. Says what is wrong and its remedy, or returns an empty string."""
        self._listen()
        if self._backlog_bytes < BACKLOG_BYTES // 2:
            self._note_losses()
        self._send()
        if time.monotonic() - self._heard_s > self._settings.commit_s + SILENCE_S:
            return self._no_answer()
        return self._problem or ("Tiles come faster than the journal's disk can take." if self._lost else "")

    def close(self) -> str:
        """Waits up to CLOSE_S for the last commit. Says what is not in the journal, or returns an empty string."""
        deadline_s = time.monotonic() + CLOSE_S
        self._note_losses()
        self._writer.forgive()
        while not self._finished and time.monotonic() < deadline_s:
            self.poll()
            if self._writer.link and not self._unsent:
                self._writer.link.finish()
            time.sleep(0.001)
        self._writer.close(deadline_s - time.monotonic())
        if not self.unsaved:
            return ""
        words, safe = put_aside(Batch(self._run, self._saved, [*self._sent, *self._unsent]), self._reserves)
        # A writer that is merely slow finishes by itself, or else the next one does.
        return "" if safe and not self._problem else f"{words} {self._problem or self._no_answer()}"

    @property
    def run(self) -> str:
        return self._run.token

    @property
    def unsaved(self) -> int:
        return len(self._sent) + len(self._unsent)

    @property
    def writer_pid(self) -> int | None:
        return self._writer.pid

    def _queue(self, record: Record) -> None:
        room = BACKLOG_BYTES + (0 if isinstance(record, TileRecord) else EVENT_RESERVE_BYTES)
        try:
            message = encode((int(record.at_ns + self._offset_ns) // 1_000_000, record))
        except (TypeError, ValueError, OverflowError):
            message = b""  # Not even a malformed record may stop the line.
        if message and self._backlog_bytes + len(message) <= room:
            self._hold(message)
        else:
            self._lost += 1

    def _note(self, name: str, detail: str) -> None:
        self._hold(encode(journal_note(name, detail)))

    def _hold(self, message: bytes) -> None:
        self._unsent.append(message)
        self._backlog_bytes += len(message)

    def _note_losses(self) -> None:
        if lost := self._lost:
            self._lost = 0
            self._note("records lost", f"{lost} records could not be stored. Sorting went on.")

    def _follow_clock(self) -> None:
        # Twice, because a pause between reading the two clocks would look like a jump.
        if abs(_clock_offset_ns() - self._offset_ns) < CLOCK_SLIP_NS:
            return
        before_ns, self._offset_ns = self._offset_ns, _clock_offset_ns()
        if abs(jump_ns := self._offset_ns - before_ns) > CLOCK_JUMP_NS:
            self._note("clock set", f"The wall clock jumped by {jump_ns / 1e9:+.0f} s.")

    def _no_answer(self) -> str:
        return f"The disk that holds {self._settings.folder} does not answer. Check the card."

    def _opening(self) -> Opening:
        self._heard_s = time.monotonic()
        return Opening(self._settings, self._run, self._saved, list(self._models.values()), self._reserves)

    def _send(self) -> None:
        """Sends what there is room for, and no more than a moment's work."""
        link = self._writer.link
        if link and self._unsent and link.flush():
            link.offer(entries := list(islice(self._unsent, SEND_ENTRIES)))
            self._sent.extend(self._unsent.popleft() for _ in entries)

    def _listen(self) -> None:
        for message in self._writer.tend(time.monotonic_ns()):
            self._heard_s = time.monotonic()
            if isinstance(message, Receipt):
                for _ in range(message.saved - self._saved):
                    self._backlog_bytes -= len(self._sent.popleft())
                self._saved, self._problem, self._finished = message.saved, message.problem, message.last
            elif not self._finished:
                # What was not confirmed goes to the next writer again.
                self._sent.extend(self._unsent)
                self._sent, self._unsent = deque(), self._sent
                self._problem = (
                    f"The journal's writer {message.how} It is being restarted. See the system log."
                )


def _clock_offset_ns() -> int:
    return time.time_ns() - time.monotonic_ns()
