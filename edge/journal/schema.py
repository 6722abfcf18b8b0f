"""The journal's formats: the steps that bring a file up to date, and the views that read an old one as it is."""

import sqlite3

from edge.journal import format_1, format_2
from edge.terms.errors import TilegateError

APPLICATION_ID = int.from_bytes(b"tile")
PERIOD_MS = 300_000
ROLL_UPS = (("hourly_counts", 3_600_000), ("counts", PERIOD_MS))
DISAGREES = (
    "shadow_verdict != '' AND (shadow_verdict = 'good') != (verdict = 'good') AND verdict != 'uninspected'"
)
"""One model would pass the tile, and the other would not."""
STEPS = [format_1.STEP, format_2.STEP]
"""Step N makes format N. A released step is never edited, and imports nothing that can change: add another."""
WITHDRAWN = 0
"""The `event` of a review that was taken back. Its row stays, so that a pull removes the picture again."""
STORED_AS = {"rejected_for": "stated_kind"}
"""The columns that SQLite derives, each with the one that is written."""


class NotAJournal(TilegateError):
    """The file is a database, but another program's."""


class Damaged(TilegateError):
    """The file opens, but fails SQLite's check."""


def version(db: sqlite3.Connection) -> int:
    """0 for an empty file. Raises for one that this release must leave alone."""
    owner, found, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise NotAJournal("The database is not a tilegate journal. Name the journal's folder.")
    if found > len(STEPS):
        raise TilegateError(
            f"The journal has format {found}, and this tilegate knows up to {len(STEPS)}. Update tilegate."
        )
    return int(found)


def view_as_current(db: sqlite3.Connection) -> None:
    """For this connection only. The file is not touched."""
    if version(db) == 1:
        db.executescript(f"PRAGMA temp_store = MEMORY; {format_2.VIEWS_OF_FORMAT_1}")


def upgrade(db: sqlite3.Connection) -> None:
    """Each step is one transaction, so a power cut leaves one format or the next."""
    for step in range(version(db), len(STEPS)):
        db.executescript(f"BEGIN IMMEDIATE; {STEPS[step]}; PRAGMA user_version = {step + 1}; COMMIT")


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, NotAJournal | Damaged)
