"""The console's questions to a journal. None reads more rows because the journal is large."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import msgspec

from edge.journal.reader import Reader, Stretch
from edge.journal.rows import Event, RecordedTile
from edge.journal.schema import PERIOD_MS
from edge.journal.yields import Yield, narrowed
from edge.terms.defects import Marking

RECENT_ROWS = 100_000
"""How far back the newest tiles of some kind are looked for."""
_TILES = f"SELECT {', '.join(RecordedTile._fields)} FROM tiles"
_RECENT = f"id > (SELECT max(id) FROM tiles) - {RECENT_ROWS}"
_PICTURED = "SELECT id FROM main.tiles INDEXED BY tiles_with_pictures WHERE picture != ''"
"""From `main`, since in an old journal `tiles` is a view, which has no index."""


class Filter(NamedTuple):
    """An empty field lets everything through."""

    verdict: str = ""
    label: str = ""
    recipe: str = ""
    rejected_for: str = ""
    grade: str = ""


_MATCHES = " AND ".join(f":{column} IN ('', {column})" for column in Filter._fields)


@dataclass(frozen=True)
class TrendStep(Yield):
    """The filter's recipe narrows the yield too, and the rest of it only `matching`."""

    since_ms: int
    matching: int


class Review(NamedTuple):
    label: str
    who: str
    recipe: str
    marks: tuple[Marking, ...] = ()


def read_marks(stored: str) -> tuple[Marking, ...]:
    return msgspec.json.decode(stored, type=tuple[Marking, ...])


def find_tile(reader: Reader, tile: int) -> RecordedTile | None:
    return next(map(RecordedTile._make, reader.rows(f"{_TILES} WHERE id = ?", [tile])), None)


def find_number(reader: Reader, number: int, seen_ms: int) -> int | None:
    """The id of a tile that the controller knows by its number."""
    query = "SELECT id FROM tiles WHERE at_ms BETWEEN ?2 - 2000 AND ?2 + 2000 AND number = ?1"
    return next((row[0] for row in reader.rows(query, [number, seen_ms])), None)


def list_tiles(
    reader: Reader, stretch: Stretch, only: Filter, before: tuple[int, int], most: int
) -> list[RecordedTile]:
    """The latest tiles before a time and id. The roll-up says which periods are worth reading."""
    values = only._asdict() | {"before_ms": before[0], "before_id": before[1], "most": most}
    first, last = stretch.since_ms // PERIOD_MS, min(stretch.until_ms - 1, before[0]) // PERIOD_MS
    periods = f"""SELECT period, max(verdict = 'good') FROM counts
        WHERE period BETWEEN :first AND :last AND {_MATCHES} GROUP BY period ORDER BY period DESC LIMIT :most + 2"""
    tiles: list[RecordedTile] = []
    for period, any_good in reader.rows(periods, values | {"first": first, "last": last}):
        since_ms = max(stretch.since_ms, period * PERIOD_MS)
        until_ms = min(stretch.until_ms, (period + 1) * PERIOD_MS, before[0] + 1)
        query = f"""{_TILES} WHERE at_ms >= :since AND at_ms < :until {"" if any_good else "AND verdict != 'good'"}
            AND (at_ms < :before_ms OR id < :before_id) AND {_MATCHES} ORDER BY at_ms DESC, id DESC LIMIT :most"""
        tiles += map(RecordedTile._make, reader.rows(query, values | {"since": since_ms, "until": until_ms}))
        if len(tiles) >= most:
            break
    return tiles[:most]


def trend(reader: Reader, bounds_ms: list[int], only: Filter) -> list[TrendStep]:
    """A step between each two bounds."""
    steps = []
    for since_ms, until_ms in pairwise(bounds_ms):
        counts = narrowed(reader.counts(Stretch(since_ms, until_ms)), recipe=only.recipe)
        whole, matching = Yield.of(counts), narrowed(counts, **only._asdict()).total()
        steps.append(TrendStep(whole.inspected, whole.good, since_ms, matching))
    return steps


def latest_judged(reader: Reader, model: str, most: int) -> list[RecordedTile]:
    query = f"{_TILES} WHERE {_RECENT} AND model = ? AND score IS NOT NULL ORDER BY id DESC LIMIT ?"
    return list(map(RecordedTile._make, reader.rows(query, [model, most])))


def latest_rejects(reader: Reader, most: int) -> list[RecordedTile]:
    """Only those of which a picture was kept."""
    query = f"""{_TILES} WHERE id IN ({_PICTURED} AND {_RECENT} AND verdict != 'good' ORDER BY id DESC LIMIT ?)
        ORDER BY id DESC"""
    return list(map(RecordedTile._make, reader.rows(query, [most])))


def unreviewed(reader: Reader, recipe: str, most: int) -> list[RecordedTile]:
    """Among the latest tiles with a picture, those that a model has judged and nobody has reviewed."""
    query = f"""{_TILES} WHERE id IN ({_PICTURED} ORDER BY id DESC LIMIT ?)
        AND recipe = ? AND length(features) AND id NOT IN (SELECT tile FROM reviews) ORDER BY id DESC"""
    return list(map(RecordedTile._make, reader.rows(query, [most, recipe])))


def reviews(reader: Reader, first: int, last: int) -> dict[int, Review]:
    query = "SELECT tile, label, who, recipe, marks FROM reviews WHERE tile BETWEEN ? AND ?"
    return {
        tile: Review(label, who, recipe, read_marks(marks))
        for tile, label, who, recipe, marks in reader.rows(query, [first, last])
    }


def reviewed_labels(reader: Reader, recipe: str) -> set[str]:
    return {
        label for (label,) in reader.rows("SELECT DISTINCT label FROM reviews WHERE recipe = ?", [recipe])
    }


def latest_events(reader: Reader, kind: str, before: int, most: int) -> list[Event]:
    query = f"SELECT {', '.join(Event._fields)} FROM events WHERE id < ? AND ? IN ('', kind) ORDER BY id DESC LIMIT ?"
    return list(map(Event._make, reader.rows(query, [before, kind, most])))


def alarms_and_changes(reader: Reader, stretch: Stretch, most: int) -> list[Event]:
    query = f"""SELECT {", ".join(Event._fields)} FROM events WHERE at_ms >= ? AND at_ms < ?
        AND kind IN ('alarm', 'action', 'journal') AND name != 'review' ORDER BY at_ms, id LIMIT ?"""
    return list(map(Event._make, reader.rows(query, [*stretch, most])))
