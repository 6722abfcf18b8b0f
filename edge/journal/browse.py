"""The console's questions to a journal. None reads more rows because the journal is large."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import msgspec

from edge.journal.reader import Reader, Stretch
from edge.journal.rows import Event, RecordedTile
from edge.journal.schema import PERIOD_MS, WITHDRAWN
from edge.journal.yields import Yield
from edge.terms.alarms import FAULTS, WARNINGS
from edge.terms.defects import Marking

RECENT_ROWS = 100_000
"""How far back the newest tiles of some kind are looked for."""
RECENT_REJECTS = 1000
_EVENTS = f"SELECT {', '.join(Event._fields)} FROM events"
_STANDING = f"reviews WHERE event != {WITHDRAWN}"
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
    own = ":recipe IN ('', recipe)"
    conditions = f"{own} AND verdict != 'uninspected'", f"{own} AND verdict = 'good'", _MATCHES
    steps = []
    for since_ms, until_ms in pairwise(bounds_ms):
        inspected, good, matching = reader.tallies(Stretch(since_ms, until_ms), conditions, only._asdict())
        steps.append(TrendStep(inspected, good, since_ms, matching))
    return steps


def latest_judged(reader: Reader, recipe: str, model: str, most: int) -> list[RecordedTile]:
    query = f"{_TILES} WHERE {_RECENT} AND model = ? AND recipe = ? AND score IS NOT NULL ORDER BY id DESC LIMIT ?"
    return list(map(RecordedTile._make, reader.rows(query, [model, recipe, most])))


def latest_rejects(reader: Reader, until_ms: int, most: int) -> list[RecordedTile]:
    """Of those that had a verdict."""
    query = f"""{_TILES} WHERE verdict != 'uninspected' AND id IN (
        SELECT id FROM main.tiles INDEXED BY tiles_not_good WHERE verdict != 'good' AND at_ms < ?
        ORDER BY at_ms DESC LIMIT {RECENT_REJECTS}) ORDER BY id DESC LIMIT ?"""
    return list(map(RecordedTile._make, reader.rows(query, [until_ms, most])))


def unreviewed(reader: Reader, recipe: str, most: int) -> list[RecordedTile]:
    """Among the latest tiles with a picture, those that a model has judged and nobody has reviewed."""
    query = f"""{_TILES} WHERE id IN ({_PICTURED} ORDER BY id DESC LIMIT ?)
        AND recipe = ? AND length(features) AND id NOT IN (SELECT tile FROM {_STANDING}) ORDER BY id DESC"""
    return list(map(RecordedTile._make, reader.rows(query, [most, recipe])))


def reviews(reader: Reader, first: int, last: int) -> dict[int, Review]:
    query = f"SELECT tile, label, who, recipe, marks FROM {_STANDING} AND tile BETWEEN ? AND ?"
    return {
        tile: Review(label, who, recipe, read_marks(marks))
        for tile, label, who, recipe, marks in reader.rows(query, [first, last])
    }


def reviewed_labels(reader: Reader, recipe: str) -> list[str]:
    """In the order in which they were first given."""
    query = "SELECT label FROM reviews WHERE recipe = ? AND label != '' GROUP BY label ORDER BY min(event)"
    return [label for (label,) in reader.rows(query, [recipe])]


def latest_events(reader: Reader, kind: str, before: int, most: int) -> list[Event]:
    """The ends of alarms count as alarms."""
    query = (
        f"{_EVENTS} WHERE id < ? AND ? IN ('', iif(kind = 'cleared', 'alarm', kind)) ORDER BY id DESC LIMIT ?"
    )
    return [_told(reader, Event(*row)) for row in reader.rows(query, [before, kind, most])]


def alarms_and_changes(reader: Reader, stretch: Stretch, most: int) -> list[Event]:
    query = f"""{_EVENTS} WHERE at_ms >= ? AND at_ms < ?
        AND kind IN ('alarm', 'cleared', 'action', 'journal') AND name != 'review' ORDER BY at_ms, id LIMIT ?"""
    return [_told(reader, Event(*row)) for row in reader.rows(query, [*stretch, most])]


def last_loss(reader: Reader, stretch: Stretch) -> Event | None:
    """The journal's latest note that it lacks records."""
    query = f"""{_EVENTS} WHERE at_ms >= ? AND at_ms < ? AND kind = 'journal'
        AND (name IN ('damaged', 'deleted', 'records lost') OR detail LIKE '%records are missing%')
        ORDER BY at_ms DESC LIMIT 1"""
    return next(map(Event._make, reader.rows(query, stretch)), None)


def _told(reader: Reader, event: Event) -> Event:
    """An acknowledgement and the ends of its alarms are stored apart, with one time. Each gets the other's part."""

    def beside(condition: str) -> list[Event]:
        query = f"{_EVENTS} WHERE at_ms = ? AND run = ? AND {condition} ORDER BY id"
        return list(map(Event._make, reader.rows(query, [event.at_ms, event.run, event.id])))

    def cause(ended: Event) -> str:
        return (FAULTS | WARNINGS).get(ended.name, [ended.name])[0]

    if event.kind == "cleared":
        if asked := beside("id < ? AND name = 'acknowledge'"):
            return event._replace(who=asked[-1].who, detail=f"Acknowledged: {cause(event)}")
        return event._replace(detail=f"Ended by itself: {cause(event)}")
    if event.name == "acknowledge" and not event.detail:  # as the first release stored it
        return event._replace(detail=" ".join(map(cause, beside("id > ? AND kind = 'cleared'"))))
    return event
