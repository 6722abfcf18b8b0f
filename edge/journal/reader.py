"""Questions to a journal, which may be written meanwhile. No answer holds up the writer."""

import os
import shutil
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.config.journal import DATABASE, PICTURES
from edge.journal import schema
from edge.journal.format_2 import COUNTED, KIND_AND_CELL, PLACES
from edge.journal.rows import OUTCOME, Event, Outcome, RecordedTile
from edge.journal.schema import DISAGREES, ROLL_UPS
from edge.terms.errors import TilegateError
from edge.terms.rules import NO_RULES, Rules

LOCK_FILE_BYTES = 32_768
PAGE_ROWS = 2000
"""Long reads go in pages: the write-ahead log grows for as long as one read lasts."""


class Stretch(NamedTuple):
    """From `since_ms` up to, and without, `until_ms`, in Unix time."""

    since_ms: int = 0
    until_ms: int = 2**62


class Reader:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db = db
        self.folder = folder

    def counts(self, stretch: Stretch) -> Counter[Outcome]:
        """Whole hours and periods come from the roll-ups, and only the two ragged ends from the tiles."""
        pieces = list(_pieces(*stretch, ROLL_UPS))
        queries = [
            f"SELECT sum(tiles), {OUTCOME} FROM {table} WHERE period >= ? AND period < ? GROUP BY {OUTCOME}"
            if table
            else f"SELECT count(*), {OUTCOME} FROM tiles WHERE at_ms >= ? AND at_ms < ? GROUP BY {OUTCOME}"
            for table, *_ in pieces
        ]
        counts: Counter[Outcome] = Counter()
        for tiles, *outcome in self.rows(
            " UNION ALL ".join(queries), [end for _, *ends in pieces for end in ends]
        ):
            counts[Outcome(*outcome)] += tiles
        return counts

    def span_ms(self, stretch: Stretch) -> tuple[int, int] | None:
        """The times of the earliest and the latest tile."""
        within = "FROM tiles WHERE at_ms >= ?1 AND at_ms < ?2"
        query = f"SELECT (SELECT min(at_ms) {within}), (SELECT max(at_ms) {within})"
        first, last = self._db.execute(query, stretch).fetchone()
        return None if first is None else (first, last)

    def tiles(self, stretch: Stretch) -> Iterator[RecordedTile]:
        return map(RecordedTile._make, self._in_order("tiles", RecordedTile._fields, stretch))

    def disagreements(self, stretch: Stretch) -> Iterator[RecordedTile]:
        """Tiles that one of the line's model and its shadow would pass, and the other would not."""
        return map(RecordedTile._make, self._in_order("tiles", RecordedTile._fields, stretch, DISAGREES))

    def events(self, stretch: Stretch) -> Iterator[Event]:
        return map(Event._make, self._in_order("events", Event._fields, stretch))

    def event_counts(self, stretch: Stretch, kind: str) -> Counter[str]:
        query = "SELECT name, count(*) FROM events WHERE at_ms >= ? AND at_ms < ? AND kind = ? GROUP BY name"
        return Counter(dict(self._db.execute(query, [*stretch, kind])))

    def feature_names(self, model: str) -> tuple[str, ...]:
        row = self._db.execute("SELECT features FROM models WHERE id = ?", [model]).fetchone()
        return msgspec.json.decode(row[0], type=tuple[str, ...]) if row else ()

    def bundle(self, model: str) -> bytes | None:
        row = self._db.execute("SELECT bundle FROM models WHERE id = ?", [model]).fetchone()
        return row[0] if row else None

    def rules(self, rules_id: str) -> Rules | None:
        """None if the journal has lost them."""
        row = self._db.execute("SELECT rules FROM rules WHERE id = ?", [rules_id]).fetchone()
        return msgspec.json.decode(row[0], type=Rules) if row else None if rules_id else NO_RULES

    def places(self, stretch: Stretch, recipe: str) -> dict[str, Counter[int]]:
        """For each kind, the defects in each cell of the tile. An empty `recipe` stands for all."""
        places: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for table, *bounds in _pieces(*stretch, PLACES):
            query = (
                f"SELECT kind, cell, sum(defects) FROM {table} WHERE period >= ? AND period < ?"
                if table
                else f"""SELECT {KIND_AND_CELL}, count(*) FROM tiles, json_each(defects)
                    WHERE at_ms >= ? AND at_ms < ? AND defects != '' AND {COUNTED}"""
            )
            for kind, cell, count in self.rows(
                f"{query} AND ? IN ('', recipe) GROUP BY kind, cell", [*bounds, recipe]
            ):
                places[kind][cell] += count
        return places

    def routing(self, run: int, own: str = "") -> str:
        """That of a run, unless a tile's recipe had its `own`."""
        table = "rules" if own else "runs"
        row = self._db.execute(f"SELECT rules FROM {table} WHERE id = ?", [own or run]).fetchone()
        return row[0] if row else "null"

    def picture(self, tile: RecordedTile) -> Path | None:
        """None if no picture was kept, or the quota has since taken it."""
        path = self.folder / PICTURES / tile.picture if tile.picture else None
        return path if path and path.is_file() else None

    def set_aside(self) -> list[Path]:
        return sorted(self.folder.glob("damaged-*"))

    def rows(self, query: str, values: Sequence[Any] | dict[str, Any] = ()) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _in_order(
        self, table: str, columns: tuple[str, ...], stretch: Stretch, only: str = "true"
    ) -> Iterator[tuple]:
        """In the order of recording, which after a jump of the clock is not that of time."""
        bounds = f"SELECT min(id), max(id) FROM {table} WHERE at_ms >= ? AND at_ms < ?"
        first, last = self._db.execute(bounds, stretch).fetchone()
        # The plus signs keep SQLite off the index of times, by which each page would sort the whole stretch.
        page = f"""SELECT {", ".join(columns)} FROM {table}
            WHERE id BETWEEN ? AND ? AND +at_ms >= ? AND +at_ms < ? AND {only} ORDER BY id LIMIT {PAGE_ROWS}"""
        while rows := self._db.execute(page, [first, last, *stretch]).fetchall():
            yield from rows
            first = rows[-1][0] + 1


def _pieces(since: int, until: int, roll_ups: Sequence[tuple[str, int]]) -> Iterator[tuple[str, int, int]]:
    """A roll-up with its first period and the one after its last; or, with no name, a stretch of the tiles."""
    if not roll_ups:
        yield "", since, until
        return
    (table, period_ms), *finer = roll_ups
    first, last = -(-since // period_ms), until // period_ms
    if first >= last:
        yield from _pieces(since, until, finer)
        return
    yield table, first, last
    for start, end in ((since, first * period_ms), (last * period_ms, until)):
        if start < end:
            yield from _pieces(start, end, finer)


@contextmanager
def read_journal(place: Path) -> Iterator[Reader]:
    """`place` is the journal's folder or its database."""
    path = place / DATABASE if place.is_dir() else place
    if not path.is_file():
        raise TilegateError(f"There is no journal at {place}. `tilegate run` begins one in [journal] folder.")
    uri = f"{path.absolute().as_uri()}?{'immutable=1' if _frozen(path) else 'mode=ro'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
            if schema.version(db) == 0:
                raise TilegateError(f"{path} is empty: nothing has been recorded yet.")
            schema.view_as_current(db)
            yield Reader(db, path.parent)
    except sqlite3.Error as error:
        remedy = (
            "If it is a journal, it is damaged: `.recover` in the sqlite3 program saves what is left."
            if schema.is_damage(error)
            else "Check the rights to it and its folder, and the free space."
        )
        raise TilegateError(f"{path} cannot be read: {error}. {remedy}") from error


def _frozen(path: Path) -> bool:
    """SQLite cannot make its lock file here, and need not: the database is whole without a log."""
    log = Path(f"{path}-wal")
    if not os.access(path.parent, os.W_OK):
        return not log.exists()
    return shutil.disk_usage(path).free < LOCK_FILE_BYTES and not (log.exists() and log.stat().st_size)
