"""Keeps records stored, through a full disk and through files that are damaged, deleted or overwritten."""

import contextlib
import itertools
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from edge.config.journal import DATABASE, MB, JournalSettings
from edge.journal import schema
from edge.journal.model_copies import find_copies
from edge.journal.notes import journal_note
from edge.journal.open_files import SUFFIXES, Mishap, OpenFiles
from edge.journal.reserve import Batch, Reserve
from edge.journal.store import Store, reserve_bytes
from edge.terms.errors import TilegateError
from edge.terms.records import Entry, ModelRecord, Run

BATCH_ENTRIES = 2000
RECENT_BYTES = 4 * MB
"""The latest stored records stay in memory too. They cover more than SQLite's log holds."""
ALARM_S = 600
FAILURES = (OSError, sqlite3.Error, TilegateError)
MISHAPS = {
    "deleted": "The journal was deleted or moved, and a new one has begun.",
    "replaced": "Another file was put in the journal's place, and the journal has been put back.",
    "log deleted": "The journal's -wal or -shm file was deleted. They are part of it, so leave them.",
    "overwritten": "The journal's files were overwritten while in use. Find what wrote to them.",
    "cut short": "The journal has fewer records than were stored in it. Find what changed its files.",
}


class Writer:
    def __init__(
        self,
        settings: JournalSettings,
        run: Run,
        saved: int,
        models: Sequence[ModelRecord],
        reserves: Sequence[Reserve],
        on_progress: Callable[[], None],
    ) -> None:
        """Earlier writers have stored `saved` of the run's entries. `models` are the line's and its shadow."""
        self.waiting: list[bytes] = []
        self.saved = saved
        self._settings, self._run, self._reserves, self._on_progress = settings, run, reserves, on_progress
        self._path = settings.folder / DATABASE
        self._models = {model.shadow: model for model in models}
        self._open: tuple[Store, OpenFiles] | None = None
        self._recent: deque[tuple[int, Batch]] = deque()
        """Each after its first id."""
        self._recent_bytes = 0
        self._ids = range(1, 1)
        self._copied: set[str] = set()
        self._unreported: tuple[str, str] | None = None
        """The name and the words of a mishap, until it is known what it cost."""
        self._lost = 0
        self._alarm = ""
        self._alarm_until_s = self._set_aside_until_s = 0.0

    def save(self) -> str:
        """Stores what is waiting. Says what is wrong and its remedy, or returns an empty string."""
        try:
            if self._open and (mishap := self._open[1].mishap()):
                self._mend(mishap, self._open[0])
        except FAILURES as error:
            return self._explain(error)  # It stays open, since that may be the only way to its records.
        try:
            try:
                self._save()
            except FAILURES as error:
                # A dying card must not be filled with one damaged file after another.
                if not schema.is_damage(error) or time.monotonic() < self._set_aside_until_s:
                    raise
                self._set_damaged_aside(error)
                self._save()
        except FAILURES as error:
            self.close(trusted=not schema.is_damage(error))
            return self._explain(error)
        return self._alarm if time.monotonic() < self._alarm_until_s else ""

    def close(self, *, trusted: bool = True) -> None:
        if self._open:
            (store, files), self._open = self._open, None
            if trusted:
                files.allow_checkpoint()
            store.close()
            files.close()

    def _save(self) -> None:
        store, files = self._open or self._reopen()
        while entries := self.waiting[:BATCH_ENTRIES]:
            for _, record in self._store(store, Batch(self._run, self.saved, entries)):
                if isinstance(record, ModelRecord):
                    self._models[record.shadow] = record
                    self._copied.discard(record.model)
            self.saved += len(entries)
            del self.waiting[: len(entries)]
            files.written()
        if self._take_copies(store):
            files.written()

    def _store(self, store: Store, batch: Batch) -> list[Entry]:
        entries = _entries(batch)
        self._recent.append((store.write(entries, batch.first, batch.run), batch))
        self._recent_bytes += sum(map(len, batch.entries))
        while self._recent_bytes > RECENT_BYTES:
            self._recent_bytes -= sum(map(len, self._recent.popleft()[1].entries))
        self._ids = store.ids()
        return entries

    def _take_copies(self, store: Store) -> bool:
        """Whether it took any. Those in use stay, for a journal that has to begin anew."""
        before, in_use = len(self._copied), {loaded.model for loaded in self._models.values()}
        for model, path in find_copies(self._settings).items():
            if model not in self._copied and store.knows(model):
                store.set_bundle(model, path)
                self._copied.add(model)
            if in_use and model in self._copied and model not in in_use:
                path.unlink(missing_ok=True)
        return len(self._copied) > before

    def _reopen(self) -> tuple[Store, OpenFiles]:
        store = Store(self._settings, self._run, self._on_progress)
        try:
            files = OpenFiles(self._path, self._on_progress)
        except BaseException:
            store.close()
            raise
        self._open, self._copied = (store, files), set()
        if self._unreported and self._unreported[0] == "overwritten" and not files.is_sound():
            raise schema.Damaged("it was overwritten while in use")
        self._restore(store)
        self._empty_reserves(store)
        Reserve(self._settings.folder).make_room(reserve_bytes(self._settings))
        self._ids = store.ids()
        files.written()
        return store, files

    def _empty_reserves(self, store: Store) -> None:
        with contextlib.ExitStack() as stack:
            found = [batch for reserve in self._reserves for batch in stack.enter_context(reserve.taken())]
            if None in found:
                self._note(
                    store, "records lost", "A file of unsaved records was damaged. Any in it are lost."
                )
            batches = [batch for batch in found if batch]
            for run in dict.fromkeys(batch.run for batch in batches):
                its = [batch for batch in batches if batch.run == run]
                before = max(store.saved(run), min(batch.first for batch in its))
                for batch in its:
                    self._store(store, batch)
                recorded = max(batch.first + len(batch.entries) + batch.left_out for batch in its)
                if (late := store.saved(run) - before) > 0:
                    self._note(
                        store, "stored late", f"{late} records were kept over a stop, and are now stored."
                    )
                if (lost := recorded - store.saved(run)) > 0:
                    self._note(store, "records lost", f"{lost} records found no room before a stop.")

    def _restore(self, store: Store) -> None:
        """Stores again what the files no longer hold, and says how much is beyond that."""
        present, saved = store.ids(), store.saved(self._run)
        if not self._unreported and saved >= self.saved and present.stop >= self._ids.stop:
            return
        name, words = self._unreported = self._unreported or ("cut short", MISHAPS["cut short"])
        missing = [
            (first_id, batch)
            for first_id, batch in self._recent
            if store.saved(batch.run) < batch.first + len(batch.entries)
        ]
        # The ids count every run's records, but a writer that has just started knows only its run's count.
        by_ids = (missing[0][0] if missing else self._ids.stop) - (
            present.stop if present else self._ids.start
        )
        by_count = (
            min((batch.first for _, batch in missing if batch.run == self._run), default=self.saved) - saved
        )
        self._lost = max(self._lost, by_ids, by_count)
        for first_id, batch in missing:
            # Under the ids that they had, since a review names its tile by that.
            store.write(_entries(batch), batch.first, batch.run, first_id)
            self._on_progress()
        if self._lost or self._ids:  # Of a file that it never could open, it knows nothing.
            words += (
                f" {self._lost} records are missing from the journal."
                if self._lost
                else " No record was lost."
            )
        if self._lost or name != "log deleted":
            self._alarm, self._alarm_until_s = words, time.monotonic() + ALARM_S
        self._note(store, name, words)
        now_ms = time.time_ns() // 1_000_000
        unknown = [(now_ms, model) for model in self._models.values() if not store.knows(model.model)]
        store.write(unknown)
        store.write([], first=self.saved)
        self._unreported, self._lost = None, 0

    def _note(self, store: Store, name: str, detail: str) -> None:
        store.write([journal_note(name, detail)], least_id=self._ids.stop)

    def _mend(self, mishap: Mishap, store: Store) -> None:
        """While the connection lasts, it still reaches files that have lost their names."""
        words, rescued = MISHAPS[mishap], self._path.with_suffix(".rescued")
        if mishap == "replaced":
            store.copy_to(rescued)
        elif mishap == "log deleted":
            store.empty_log()
        elif mishap == "deleted":
            with contextlib.suppress(sqlite3.Error):
                store.empty_log()  # One that was only moved is then whole.
            self._recent.clear()  # It may have been done to free space, or to start afresh.
            self._recent_bytes = 0
        self.close(trusted=False)
        self._unreported = mishap, words
        if mishap == "replaced":
            self._unreported = mishap, f"{words} The other file is in {self._set_aside()}."
            rescued.replace(self._path)
        # SQLite trusts an index that is there. Without one, it takes from the log only what is sound.
        for suffix in ("-shm",) if mishap == "overwritten" else ("-shm", "-wal"):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                Path(f"{self._path}{suffix}").unlink()

    def _set_damaged_aside(self, error: Exception) -> None:
        self.close(trusted=False)
        self._set_aside_until_s = time.monotonic() + ALARM_S
        words = (
            f"The journal was damaged ({error}). It is kept in {self._set_aside()}, and a new one has begun. "
            "Replace the card if this happens again."
        )
        self._unreported = "damaged", words

    def _set_aside(self) -> Path:
        folders: Iterator[Path] = (self._path.with_name(f"damaged-{number}") for number in itertools.count(1))
        aside = next(folder for folder in folders if not folder.exists())
        aside.mkdir()
        for suffix in SUFFIXES:
            with contextlib.suppress(FileNotFoundError):
                Path(f"{self._path}{suffix}").rename(aside / (DATABASE + suffix))
        return aside

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TilegateError):
            return f"The journal in {self._settings.folder} cannot be written. {error}"
        return (
            f"The journal in {self._settings.folder} cannot be written: {getattr(error, 'strerror', error)}. "
            "Free some space, lower quota_mb, or check the folder's rights and the card."
        )


def _entries(batch: Batch) -> list[Entry]:
    def decode(body: bytes) -> Entry:
        try:
            return msgspec.msgpack.decode(body, type=Entry)
        except ValueError as error:
            return journal_note("records lost", f"One record was malformed: {error}.")

    return [decode(body) for body in batch.entries]
