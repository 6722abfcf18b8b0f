"""Format 1 of the journal, made from an empty file. It is released, so nothing here may change."""

ROLL_UPS = (("hourly_counts", 3_600_000), ("counts", 300_000))
OUTCOME = "verdict, label, cause, state, gate, fate, model, recipe, shadow_model, shadow_verdict, lot"


def roll_up(table: str, period_ms: int, outcome: str) -> str:
    """The tiles of each period, counted by outcome. The triggers keep it equal to `tiles`."""
    new, old = (
        f"{row}.at_ms / {period_ms}, {row}.{outcome.replace(', ', f', {row}.')}" for row in ("new", "old")
    )
    return f"""
    CREATE TABLE {table} (
        period INTEGER NOT NULL,            -- at_ms / {period_ms}
        {outcome.replace(",", " TEXT,")} TEXT,
        tiles INTEGER NOT NULL,
        PRIMARY KEY (period, {outcome})
    ) WITHOUT ROWID;

    CREATE TRIGGER {table}_in AFTER INSERT ON tiles BEGIN
        INSERT INTO {table} VALUES ({new}, 1) ON CONFLICT DO UPDATE SET tiles = tiles + 1;
    END;

    CREATE TRIGGER {table}_out AFTER DELETE ON tiles BEGIN
        UPDATE {table} SET tiles = tiles - 1 WHERE (period, {outcome}) = ({old});
        DELETE FROM {table} WHERE period = old.at_ms / {period_ms} AND tiles = 0;
    END;
    """


STEP = f"""
    PRAGMA application_id = {int.from_bytes(b"tile")};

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

    {"".join(roll_up(*level, OUTCOME) for level in ROLL_UPS)}
    """
