"""Writes records to the database, and keeps it within its quota. Every call waits for the disk."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from edge.config.journal import DATABASE, MB, PICTURES, JournalSettings
from edge.journal import schema
from edge.journal.rows import Event, RecordedTile
from edge.terms.records import Entry, EventRecord, ModelRecord, ReviewRecord, Run, TileRecord

PAGE_BYTES = 4096
LOG_BYTES = 3 * MB
"""Of the quota, kept for SQLite's write-ahead log."""
PROGRESS_STEPS = 10_000
"""Of SQLite's virtual machine: some hundreds of rows."""
PRUNE_ROWS = 2000
PRUNE_ROUNDS = 25
"""For each write. After the quota is lowered, new records do not wait for all the old to go."""
REVIEWS_SHARE = 0.4
"""Of the database, the most that reviewed pictures may take. Past it the earliest reviewed go."""


def reserve_bytes(settings: JournalSettings) -> int:
    """Of the quota, kept for the records that are unsaved at a stop."""
    return min(9 * MB, settings.half_quota_bytes // 20)


def _insert(table: str, columns: Sequence[str]) -> str:
    names = ", ".join(schema.STORED_AS.get(column, column) for column in columns)
    return f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"


_ADD_RULES = "INSERT OR IGNORE INTO rules VALUES (?, ?)"
_ADD_TILE, _ADD_EVENT = _insert("tiles", RecordedTile._fields), _insert("events", Event._fields)


class Store:
    def __init__(
        self, settings: JournalSettings, run: Run, on_progress: Callable[[], None] = lambda: None
    ) -> None:
        """`on_progress` is called again and again during long work, such as an upgrade."""
        self._run, self._on_progress = run, on_progress
        self._most_pages = (settings.half_quota_bytes - LOG_BYTES - reserve_bytes(settings)) // PAGE_BYTES
        settings.folder.mkdir(parents=True, exist_ok=True)
        self._pictures = settings.folder / PICTURES
        self._db = sqlite3.connect(settings.folder / DATABASE, isolation_level=None)
        self._db.set_progress_handler(on_progress, PROGRESS_STEPS)
        try:
            if schema.version(self._db) == 0:
                self._db.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL")
            self._db.executescript(
                f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL;
                PRAGMA secure_delete = OFF;  -- Debian's default would write every pruned page again
                PRAGMA wal_autocheckpoint = {LOG_BYTES // 2 // PAGE_BYTES};
                PRAGMA journal_size_limit = {LOG_BYTES};
                """
            )
            schema.upgrade(self._db)
        except BaseException:
            self._db.close()
            raise

    def write(
        self, entries: Sequence[Entry], first: int | None = None, run: Run | None = None, least_id: int = 1
    ) -> int:
        """Stores all or none, and returns the id from which they are numbered.

        `first` counts the run's earlier entries: given it, a repeat is harmless.
        """
        run = run or self._run
        self._prune()
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute(
                "INSERT OR IGNORE INTO runs (token, started_ms, rules) VALUES (?, ?, ?)",
                msgspec.structs.astuple(run),
            )
            run_id, saved = db.execute("SELECT id, saved FROM runs WHERE token = ?", [run.token]).fetchone()
            if first is not None:
                db.execute(
                    "UPDATE runs SET saved = max(saved, ?) WHERE id = ?", [first + len(entries), run_id]
                )
                entries = entries[max(0, saved - first) :]
            first_id = max(least_id, self._end("max") + 1)
            for row, (at_ms, record) in enumerate(entries, first_id):
                if isinstance(record, TileRecord):
                    db.execute(_ADD_TILE, tile := RecordedTile.of(row, run_id, at_ms, record))
                    if tile.routing:
                        db.execute(_ADD_RULES, (tile.routing, record.routing))
                elif isinstance(record, ModelRecord):
                    self._add_model(row, run_id, at_ms, record)
                elif isinstance(record, ReviewRecord):
                    self._add_review(row, run_id, at_ms, record)
                else:
                    self._add_event(row, run_id, at_ms, record)
        return first_id

    def saved(self, run: Run) -> int:
        """How many of the run's entries have been stored with a `first`."""
        return int(
            self._db.execute("SELECT total(saved) FROM runs WHERE token = ?", [run.token]).fetchone()[0]
        )

    def ids(self) -> range:
        """From the oldest record's to the newest's."""
        return range(self._end("min") or 1, self._end("max") + 1)

    def knows(self, model: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM models WHERE id = ?", [model]).fetchone())

    def set_bundle(self, model: str, path: Path) -> None:
        if bundle := self._read_bundle(path):
            self._db.execute(
                "UPDATE models SET bundle = ?1 WHERE id = ?2 AND bundle IS NOT ?1", [bundle, model]
            )

    def empty_log(self) -> None:
        """Into the database, wherever the two files now are."""
        if self._db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0]:
            raise sqlite3.OperationalError("another program is using it")

    def copy_to(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy, pages=1000, progress=lambda *_: self._on_progress())

    def close(self) -> None:
        self._db.close()

    def _add_event(self, row: int, run: int, at_ms: int, event: EventRecord) -> None:
        self._db.execute(_ADD_EVENT, Event(row, run, at_ms, event.kind, event.name, event.detail, event.who))

    def _add_model(self, row: int, run: int, at_ms: int, model: ModelRecord) -> None:
        detail = f"{model.path}, as a shadow" if model.shadow else model.path
        event = EventRecord(at_ns=model.at_ns, kind="model", name=model.model, detail=detail)
        self._add_event(row, run, at_ms, event)
        bundle = self._read_bundle(Path(model.path))  # Until `set_bundle` brings what was really loaded.
        self._db.execute(
            """INSERT INTO models VALUES (?, ?, ?, ?) ON CONFLICT
            DO UPDATE SET loaded = excluded.loaded, bundle = ifnull(bundle, excluded.bundle)""",
            (model.model, row, msgspec.json.encode(model.features).decode(), bundle),
        )
        if model.rules:
            self._db.execute(_ADD_RULES, (model.rules.id, model.rules.text))

    def _read_bundle(self, path: Path) -> bytes | None:
        return _read(path, most_bytes=self._most_pages * PAGE_BYTES // 2)

    def _add_review(self, row: int, run: int, at_ms: int, review: ReviewRecord) -> None:
        db, room_bytes = self._db, int(self._most_pages * PAGE_BYTES * REVIEWS_SHARE)
        query = "SELECT at_ms, recipe, model, picture, verdict, label FROM tiles WHERE id = ?"
        if found := db.execute(query, [review.tile]).fetchone():
            seen_ms, recipe, model, picture, verdict, label = found
            png = _read(self._pictures / picture, room_bytes) if picture and review.label else None
            marks = msgspec.json.encode(review.marks).decode()
            db.execute(
                """INSERT INTO reviews VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                event = excluded.event, label = excluded.label, who = excluded.who, marks = excluded.marks,
                png = ifnull(png, excluded.png)""",
                (review.tile, row, seen_ms, review.label, review.who, recipe, model, picture, png, marks),
            )
            db.execute(
                """DELETE FROM reviews WHERE tile IN (SELECT tile FROM (
                    SELECT tile, sum(length(png)) OVER (ORDER BY event DESC) AS bytes FROM reviews
                ) WHERE bytes > ?)""",
                [room_bytes],
            )
            detail = f"tile {review.tile}, judged {verdict} ({label}), is {review.label or 'of no use'}"
        else:
            detail = f"tile {review.tile} is no longer in the journal"
        event = EventRecord(at_ns=review.at_ns, kind="action", name="review", detail=detail, who=review.who)
        self._add_event(row, run, at_ms, event)

    def _prune(self) -> None:
        for _ in range(PRUNE_ROUNDS):
            pages, free = self._db.execute(
                "SELECT * FROM pragma_page_count, pragma_freelist_count"
            ).fetchone()
            if pages - free > self._most_pages:
                # The newest record stays, so that no id is ever given twice.
                self._forget_before(min(self._end("min") + PRUNE_ROWS, self._end("max")))
            elif pages > self._most_pages + LOG_BYTES // 4 // PAGE_BYTES:
                self._db.executescript(f"PRAGMA incremental_vacuum({LOG_BYTES // 4 // PAGE_BYTES})")
            else:
                return

    def _forget_before(self, row: int) -> None:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("DELETE FROM tiles WHERE id < ?", [row])
            db.execute("DELETE FROM events WHERE id < ?", [row])
            db.execute(
                """DELETE FROM runs WHERE id < (SELECT run FROM tiles ORDER BY id LIMIT 1)
                AND token != ? AND id NOT IN (SELECT run FROM events)""",
                [self._run.token],
            )
            db.execute(
                """DELETE FROM models WHERE loaded < min(?, (SELECT max(loaded) FROM models))
                AND NOT EXISTS (SELECT 1 FROM hourly_counts WHERE model = models.id)
                AND id NOT IN (SELECT model FROM reviews)""",
                [row],
            )

    def _end(self, which: str) -> int:
        """The `min` or `max` id in use."""
        both = f"SELECT {which}(id) AS id FROM tiles UNION ALL SELECT {which}(id) FROM events"
        return self._db.execute(f"SELECT {which}(id) FROM ({both})").fetchone()[0] or 0


def _read(path: Path, most_bytes: int) -> bytes | None:
    try:
        return path.read_bytes() if path.stat().st_size <= most_bytes else None
    except OSError:
        return None
