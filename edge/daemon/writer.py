"""The process that waits for the disk, so that the controller need not. Entries come on standard input."""

import contextlib
import itertools
import os
import select
import signal
import sqlite3
import sys
import time
from pathlib import Path

import msgspec

from edge.config.journal import DATABASE
from edge.daemon import wire
from edge.journal import schema
from edge.journal.store import Store
from edge.terms.errors import TilegateError
from edge.terms.records import Entry, EventRecord, ModelRecord

BATCH_ENTRIES = 2000
DAMAGE_ALARM_S = 600
FAILURES = (OSError, sqlite3.Error, TilegateError)


class Writer:
    """Holds entries until they are stored, through a full disk or a damaged file."""

    def __init__(self, opening: wire.Opening) -> None:
        self.waiting: list[bytes] = []
        self._opening = opening
        self._folder = opening.settings.folder
        self._saved = opening.saved
        self._model = opening.model
        self._store: Store | None = None
        self._notes: list[Entry] = []
        self._damage = ""
        self._damage_until_s = 0.0

    def save(self) -> wire.Receipt:
        try:
            try:
                self._save()
            except FAILURES as error:
                # A dying card must not be filled with one damaged file after another.
                if not schema.is_damage(error) or time.monotonic() < self._damage_until_s:
                    raise
                self._set_aside(error)
                self._save()
        except FAILURES as error:
            self.close()
            return wire.Receipt(self._saved, self._explain(error))
        return wire.Receipt(self._saved, self._damage if time.monotonic() < self._damage_until_s else "")

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def _save(self) -> None:
        if self._store and self._store.is_gone():
            self.close()
            self._begin_anew(_note("deleted", "The journal was deleted or moved, and a new one has begun."))
        self._store = self._store or Store(self._opening.settings, self._opening.run)
        if self._notes:
            self._store.write(self._notes)
            self._notes = []
        while batch := [_entry(body) for body in self.waiting[:BATCH_ENTRIES]]:
            self._store.write(batch, first=self._saved)
            self._saved += len(batch)
            del self.waiting[: len(batch)]
            for _, record in batch:
                if isinstance(record, ModelRecord) and not record.shadow:
                    self._model = record

    def _set_aside(self, error: Exception) -> None:
        self.close()
        aside = next(path for n in itertools.count(1) if not (path := self._folder / f"damaged-{n}").exists())
        aside.mkdir()
        # The log goes first: left behind by a power cut, it would be deleted as stale.
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                Path(self._folder, DATABASE + suffix).rename(aside / (DATABASE + suffix))
        self._damage = (
            f"The journal was damaged ({error}). It is kept in {aside}, and a new one has begun. "
            "Replace the card if this happens again."
        )
        self._damage_until_s = time.monotonic() + DAMAGE_ALARM_S
        self._begin_anew(_note("damaged", self._damage))

    def _begin_anew(self, why: Entry) -> None:
        self._notes = [why]
        if self._model:
            self._notes.append((time.time_ns() // 1_000_000, self._model))

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TilegateError):
            return f"The journal in {self._folder} cannot be written. {error}"
        return (
            f"The journal in {self._folder} cannot be written: {getattr(error, 'strerror', error)}. "
            "Free some space, lower quota_mb, or check the folder's rights and the card. Sorting goes on."
        )


def _entry(body: bytes) -> Entry:
    try:
        entry: Entry = wire.unpack(body, Entry)
    except msgspec.DecodeError as error:
        return _note("records lost", f"One record was malformed: {error}.")
    return entry


def _note(name: str, detail: str) -> Entry:
    return time.time_ns() // 1_000_000, EventRecord(at_ns=0, kind="journal", name=name, detail=detail)


def main() -> int:
    # systemd signals the whole service at once. This process ends last, when its input does.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A batch process does not take the core from the controller that has just woken it.
    with contextlib.suppress(OSError, AttributeError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    size = int.from_bytes(os.read(0, wire.HEADER_BYTES))
    opening: wire.Opening = wire.unpack(os.read(0, size), wire.Opening)
    writer = Writer(opening)
    stream = bytearray()
    ended = False
    while True:
        receipt = writer.save()
        with contextlib.suppress(BrokenPipeError):
            os.write(1, wire.pack(receipt))
        if ended:
            break
        due_s = time.monotonic() + opening.settings.commit_s
        while not ended and (left_s := due_s - time.monotonic()) > 0:
            if select.select([0], [], [], left_s)[0]:
                stream += (chunk := os.read(0, 1 << 16))
                writer.waiting += wire.take_whole(stream)
                ended = not chunk
    writer.close()
    if writer.waiting:
        print(f"tilegate: {len(writer.waiting)} records were lost. {receipt.problem}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
