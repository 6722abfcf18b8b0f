"""Tells what others have done to the files of an open database. SQLite would write on as if nothing had."""

import contextlib
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from edge.journal.store import PROGRESS_STEPS

SUFFIXES = ("-wal", "-shm", "")
"""The log is moved first: left behind by a power cut, it would be deleted as stale."""
Mishap = Literal["", "deleted", "replaced", "log deleted", "overwritten"]


class OpenFiles:
    """Close it after the database: closing any descriptor of a file ends all of a process's locks on it."""

    def __init__(self, database: Path, on_progress: Callable[[], None]) -> None:
        self._path, self._on_progress = database, on_progress
        with contextlib.ExitStack() as stack:
            self._files = {
                suffix: stack.enter_context(Path(f"{database}{suffix}").open("rb")).fileno()
                for suffix in SUFFIXES
            }
            # The last connection to close copies the log into the database, even a log that has been
            # overwritten. One that may only read cannot, so this one outlasts the writing one.
            self._guard = stack.enter_context(contextlib.closing(self._connect()))
            self._guard.execute("PRAGMA user_version").fetchall()
            self.close = stack.pop_all().close
        self.written()

    def written(self) -> None:
        """Call it after each write of one's own."""
        self._stamps = self._read_stamps()

    def mishap(self) -> Mishap:
        """After a write by another program this reads the whole database. Otherwise it is quick."""
        if not self._headers_hold():
            return "overwritten"
        if not self._in_place(""):
            return "replaced" if self._path.exists() else "deleted"
        if self._stamps != self._read_stamps():
            if not self.is_sound():
                return "overwritten"
            self.written()
        return "" if all(map(self._in_place, SUFFIXES)) else "log deleted"

    def is_sound(self) -> bool:
        """By a new connection, which has no pages in memory."""
        try:
            with contextlib.closing(self._connect()) as db:
                db.set_progress_handler(self._on_progress, PROGRESS_STEPS)
                return db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
        except sqlite3.DatabaseError:
            return False

    def allow_checkpoint(self) -> None:
        """Lets the database take in its log when it closes, unless the files are in doubt."""
        if self._headers_hold() and all(map(self._in_place, SUFFIXES)):
            self._guard.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro", uri=True)

    def _in_place(self, suffix: str) -> bool:
        try:
            return os.path.samestat(os.fstat(self._files[suffix]), Path(f"{self._path}{suffix}").stat())
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _read_stamps(self) -> list[tuple[int, int]]:
        stats = (os.fstat(self._files[suffix]) for suffix in ("", "-wal"))
        return [(stat.st_size, stat.st_mtime_ns) for stat in stats]

    def _headers_hold(self) -> bool:
        """A log with frames bears the salt that its index names (sqlite.org/walformat.html)."""
        log, index, database = (os.pread(self._files[suffix], 48, 0) for suffix in SUFFIXES)
        has_frames = any(index[16:20])
        return database.startswith(b"SQLite format 3\0") and (not has_frames or log[16:24] == index[32:40])
