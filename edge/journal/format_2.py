"""Format 2 adds the kind of each reject, defects, grades, sizes and lanes. Once it is released, nothing here may change.

Writing the kind into millions of old rows would copy the whole file through its log. So SQLite derives it
for them as they are read, and only the roll-ups are written anew.
"""

from edge.journal.format_1 import OUTCOME, ROLL_UPS, roll_up

GRID = 12
PLACES = (("daily_places", 86_400_000), ("hourly_places", 3_600_000))
_ROW, _COLUMN = (
    f"min({GRID - 1}, CAST({GRID / 2} * (json_extract(value, '$.on_tile[{first}]')"
    f" + json_extract(value, '$.on_tile[{first + 2}]')) AS INTEGER))"
    for first in (1, 0)
)
KIND_AND_CELL = f"json_extract(value, '$.kind') AS kind, {_ROW} * {GRID} + {_COLUMN} AS cell"
"""Of a defect in `json_each`: the cell that its middle lies in, row by row."""
COUNTED = "json_extract(value, '$.zone') != 'left out'"
_COLUMNS = (
    ("grade", "TEXT", "''"),
    ("width_mm", "REAL", "NULL"),
    ("length_mm", "REAL", "NULL"),
    ("squareness_mm", "REAL", "NULL"),
    ("mm_per_px", "REAL", "NULL"),
    ("rules", "TEXT", "''"),
    ("accounted", "INTEGER", "0"),
    ("defects", "TEXT", "''"),
    ("routing", "TEXT", "''"),
)

_KIND_OF_OUTCOME = """
    WHEN verdict = 'good' THEN ''
    WHEN verdict = 'reject' THEN 'score'
    WHEN verdict = 'uninspected' THEN 'not-inspected'
    WHEN lot = 'none' THEN 'shade'
    WHEN label != 'unknown' THEN 'unfamiliar'"""
# Format 1 tells a wrong size from half a tile only by these words, which are its own and so are fixed.
_KIND_OF_TILE = f"""CASE {_KIND_OF_OUTCOME}
    WHEN length(features) THEN 'unfamiliar'
    WHEN reason GLOB 'a side measures *' OR reason GLOB 'the diagonals differ by *'
        OR reason = 'no belt shows to measure the tile against' THEN 'size'
    ELSE 'no-whole-tile' END"""


def _with_kinds(table: str, period_ms: int) -> str:
    """The rows of a format-1 roll-up. Tiles are read only where their outcome does not tell the kind."""
    kind = f"CASE {_KIND_OF_OUTCOME} END"
    return f"""
    SELECT period, {OUTCOME}, {kind} AS rejected_for, '' AS grade, tiles FROM main.{table} WHERE {kind} IS NOT NULL
    UNION ALL
    SELECT period, {OUTCOME}, {_KIND_OF_TILE}, '', 1
    FROM (SELECT DISTINCT period FROM main.{table} WHERE {kind} IS NULL)
    CROSS JOIN main.tiles INDEXED BY tiles_not_good
    WHERE at_ms >= period * {period_ms} AND at_ms < (period + 1) * {period_ms}
        AND verdict != 'good' AND {kind} IS NULL"""


def _count_again(table: str, period_ms: int) -> str:
    return f"""
    DROP TRIGGER {table}_in;
    DROP TRIGGER {table}_out;
    ALTER TABLE {table} RENAME TO earlier;
    {roll_up(table, period_ms, f"{OUTCOME}, rejected_for, grade")}
    INSERT INTO {table} SELECT * FROM ({_with_kinds("earlier", period_ms)}) WHERE true
        ON CONFLICT DO UPDATE SET tiles = tiles + excluded.tiles;
    DROP TABLE earlier;
    """


def _places(table: str, period_ms: int) -> str:
    """The defects of each period, counted by where they lie."""

    def add(row: str, sign: str) -> str:
        return f"""INSERT INTO {table} SELECT {row}.at_ms / {period_ms}, {row}.recipe, {KIND_AND_CELL}, {sign}count(*)
            FROM json_each({row}.defects) WHERE {COUNTED} GROUP BY kind, cell
            ON CONFLICT DO UPDATE SET defects = defects + excluded.defects"""

    return f"""
    CREATE TABLE {table} (
        period INTEGER NOT NULL,            -- at_ms / {period_ms}
        recipe TEXT, kind TEXT, cell INTEGER,
        defects INTEGER NOT NULL,
        PRIMARY KEY (period, recipe, kind, cell)
    ) WITHOUT ROWID;

    CREATE TRIGGER {table}_in AFTER INSERT ON tiles WHEN new.defects != '' BEGIN {add("new", "")}; END;

    CREATE TRIGGER {table}_out AFTER DELETE ON tiles WHEN old.defects != '' BEGIN
        {add("old", "-")};
        DELETE FROM {table} WHERE defects = 0 AND (period, recipe, kind, cell) IN
            (SELECT old.at_ms / {period_ms}, old.recipe, {KIND_AND_CELL} FROM json_each(old.defects));
    END;
    """


STEP = f"""
    ALTER TABLE tiles ADD COLUMN stated_kind TEXT;  -- NULL in the rows of format 1
    ALTER TABLE tiles ADD COLUMN rejected_for TEXT AS (ifnull(stated_kind, {_KIND_OF_TILE}));
    {"".join(f"ALTER TABLE tiles ADD COLUMN {name} {kind} DEFAULT {blank};" for name, kind, blank in _COLUMNS)}
    ALTER TABLE reviews ADD COLUMN marks TEXT DEFAULT '[]';  -- JSON
    CREATE TABLE rules (id TEXT PRIMARY KEY, rules TEXT NOT NULL);  -- JSON
    {"".join(_places(*level) for level in PLACES)}
    {"".join(_count_again(*level) for level in ROLL_UPS)}
    """

VIEWS_OF_FORMAT_1 = f"""
    CREATE TEMP VIEW tiles AS SELECT *, {_KIND_OF_TILE} AS rejected_for,
        {", ".join(f"{blank} AS {name}" for name, _, blank in _COLUMNS)} FROM main.tiles;
    CREATE TEMP VIEW reviews AS SELECT *, '[]' AS marks FROM main.reviews;
    CREATE TEMP TABLE rules (id, rules);
    {"".join(f"CREATE TEMP TABLE {table} (period, recipe, kind, cell, defects);" for table, _ in PLACES)}
    {"".join(f"CREATE TEMP VIEW {table} AS {_with_kinds(table, ms)};" for table, ms in ROLL_UPS)}
    """
"""A temporary view hides the table of its name."""
