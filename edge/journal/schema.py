"""The journal's tables, and the steps that bring a file of any earlier version up to date."""

import sqlite3

from edge.terms.errors import TilegateError

APPLICATION_ID = int.from_bytes(b"tile")
PERIOD_MS = 300_000
ROLL_UPS = (("hourly_counts", 3_600_000), ("counts", PERIOD_MS))
OUTCOME = "verdict, label, cause, state, gate, fate, model, recipe, shadow_model, shadow_verdict, lot"
DISAGREES = (
    "shadow_verdict != '' AND (shadow_verdict = 'good') != (verdict = 'good') AND verdict != 'uninspected'"
)
"""One model would pass the tile, and the other would not."""


def _roll_up(table: str, period_ms: int) -> str:
    """The tiles of each period, counted by outcome. The triggers keep it equal to `tiles`."""
    new, old = (
        f"{row}.at_ms / {period_ms}, {row}.{OUTCOME.replace(', ', f', {row}.')}" for row in ("new", "old")
    )
    return f"""
    CREATE TABLE {table} (
        period INTEGER NOT NULL,            -- at_ms / {period_ms}
        {OUTCOME.replace(",", " TEXT,")} TEXT,
        tiles INTEGER NOT NULL,
        PRIMARY KEY (period, {OUTCOME})
    ) WITHOUT ROWID;

    CREATE TRIGGER {table}_in AFTER INSERT ON tiles BEGIN
        INSERT INTO {table} VALUES ({new}, 1) ON CONFLICT DO UPDATE SET tiles = tiles + 1;
    END;

    CREATE TRIGGER {table}_out AFTER DELETE ON tiles BEGIN
        UPDATE {table} SET tiles = tiles - 1 WHERE (period, {OUTCOME}) = ({old});
        DELETE FROM {table} WHERE period = old.at_ms / {period_ms} AND tiles = 0;
    END;
    """


# Step N makes version N. A released step is never edited: add another.
STEPS = [
    f"""
    PRAGMA application_id = {APPLICATION_ID};

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        token TEXT NOT NULL UNIQUE,
        started_ms INTEGER NOT NULL,
        rules TEXT NOT NULL,                -- JSON
        saved INTEGER NOT NULL DEFAULT 0    -- so that a record sent twice is stored once
    );

    CREATE TABLE models (
        id TEXT PRIMARY KEY,
        loaded INTEGER NOT NULL,            -- the id of the event of its latest loading
        features TEXT NOT NULL,             -- JSON list of names
        bundle BLOB
    );

    -- Tiles and events share one rising sequence of ids. That is their order, whatever the clock did.
    CREATE TABLE tiles (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        number INTEGER NOT NULL,
        at_ms INTEGER NOT NULL,
        verdict TEXT NOT NULL,              -- good, reject, unknown or uninspected
        label TEXT NOT NULL,
        score REAL,
        reason TEXT NOT NULL,
        cause TEXT NOT NULL,
        state TEXT NOT NULL,
        gate TEXT NOT NULL,
        fate TEXT NOT NULL,
        model TEXT NOT NULL,
        ms REAL,
        spare_ms REAL,
        picture TEXT NOT NULL,
        recipe TEXT NOT NULL,
        threshold REAL,                     -- NULL for the model's own
        shadow_model TEXT NOT NULL,         -- these four are empty where no shadow model judged
        shadow_verdict TEXT NOT NULL,
        shadow_label TEXT NOT NULL,
        shadow_score REAL,
        lot TEXT NOT NULL,                  -- these five are empty where the model has no shade lots
        shade_difference REAL,
        shade_l REAL,
        shade_a REAL,
        shade_b REAL,
        features BLOB NOT NULL              -- little-endian float32, in the model's order
    );
    CREATE INDEX tiles_by_time ON tiles (at_ms);
    CREATE INDEX tiles_not_good ON tiles (at_ms) WHERE verdict != 'good';
    CREATE INDEX tiles_with_pictures ON tiles (id) WHERE picture != '';

    CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        at_ms INTEGER NOT NULL,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        detail TEXT NOT NULL,
        who TEXT NOT NULL
    );
    CREATE INDEX events_by_time ON events (at_ms);

    -- Labels are work, so each has its own copy of the picture and outlasts the tile's row.
    CREATE TABLE reviews (
        tile INTEGER PRIMARY KEY,
        event INTEGER NOT NULL,             -- the action that says who and when
        at_ms INTEGER NOT NULL,             -- the tile's
        label TEXT NOT NULL,                -- empty for a picture that is of no use
        who TEXT NOT NULL,
        recipe TEXT NOT NULL,
        model TEXT NOT NULL,
        picture TEXT NOT NULL,
        png BLOB
    );

    {"".join(_roll_up(*level) for level in ROLL_UPS)}
    """
]


class NotAJournal(TilegateError):
    """The file is a database, but another program's."""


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


def upgrade(db: sqlite3.Connection) -> None:
    for step in range(version(db), len(STEPS)):
        db.executescript(f"BEGIN IMMEDIATE; {STEPS[step]}; PRAGMA user_version = {step + 1}; COMMIT")


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, NotAJournal)
