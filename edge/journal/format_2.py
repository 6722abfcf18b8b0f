"""Format 2 adds the kind of each reject. Once it is released, nothing here may change.

Writing the kind into millions of old rows would copy the whole file through its log. So SQLite derives it
for them as they are read, and only the roll-ups are written anew.
"""

from edge.journal.format_1 import OUTCOME, ROLL_UPS, roll_up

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
    SELECT period, {OUTCOME}, {kind} AS rejected_for, tiles FROM main.{table} WHERE {kind} IS NOT NULL
    UNION ALL
    SELECT period, {OUTCOME}, {_KIND_OF_TILE}, 1
    FROM (SELECT DISTINCT period FROM main.{table} WHERE {kind} IS NULL)
    CROSS JOIN main.tiles INDEXED BY tiles_not_good
    WHERE at_ms >= period * {period_ms} AND at_ms < (period + 1) * {period_ms}
        AND verdict != 'good' AND {kind} IS NULL"""


def _count_again(table: str, period_ms: int) -> str:
    return f"""
    DROP TRIGGER {table}_in;
    DROP TRIGGER {table}_out;
    ALTER TABLE {table} RENAME TO earlier;
    {roll_up(table, period_ms, f"{OUTCOME}, rejected_for")}
    INSERT INTO {table} SELECT * FROM ({_with_kinds("earlier", period_ms)}) WHERE true
        ON CONFLICT DO UPDATE SET tiles = tiles + excluded.tiles;
    DROP TABLE earlier;
    """


STEP = f"""
    ALTER TABLE tiles ADD COLUMN stated_kind TEXT;  -- NULL in the rows of format 1
    ALTER TABLE tiles ADD COLUMN rejected_for TEXT AS (ifnull(stated_kind, {_KIND_OF_TILE}));
    {"".join(_count_again(*level) for level in ROLL_UPS)}
    """

VIEWS_OF_FORMAT_1 = f"""
    CREATE TEMP VIEW tiles AS SELECT *, {_KIND_OF_TILE} AS rejected_for FROM main.tiles;
    {"".join(f"CREATE TEMP VIEW {table} AS {_with_kinds(table, ms)};" for table, ms in ROLL_UPS)}
    """
"""A temporary view hides the table of its name."""
