"""The console's questions to a journal. None reads more rows because the journal is large."""

from itertools import pairwise
from typing import NamedTuple

from edge.journal.reader import Event, Reader, Stretch, Tile
from edge.journal.schema import PERIOD_MS

RECENT_ROWS = 100_000
"""How far back the newest tiles of some kind are looked for."""
_TILES = f"SELECT {', '.join(Tile._fields)} FROM tiles"
_RECENT = f"id > (SELECT max(id) FROM tiles) - {RECENT_ROWS}"
_MATCHES = "(:verdict IN ('', verdict)) AND (:label IN ('', label)) AND (:recipe IN ('', recipe))"


class Filter(NamedTuple):
    """An empty field lets everything through."""

    verdict: str = ""
    label: str = ""
    recipe: str = ""


class Step(NamedTuple):
    """One step of a trend. The filter's recipe narrows all three counts, and the rest of it only `matching`."""

    since_ms: int
    inspected: int
    good: int
    matching: int

    @property
    def rejected_share(self) -> float:
        return 1 - self.good / self.inspected if self.inspected else 0.0


class Review(NamedTuple):
    label: str
    who: str
    recipe: str


def find_tile(reader: Reader, tile: int) -> Tile | None:
    return next(map(Tile._make, reader.rows(f"{_TILES} WHERE id = ?", [tile])), None)


def find_number(reader: Reader, number: int, seen_ms: int) -> int | None:
    """The id of a tile that the controller knows by its number."""
    query = "SELECT id FROM tiles WHERE at_ms BETWEEN ?2 - 2000 AND ?2 + 2000 AND number = ?1"
    return next((row[0] for row in reader.rows(query, [number, seen_ms])), None)


def list_tiles(
    reader: Reader, stretch: Stretch, only: Filter, before: tuple[int, int], most: int
) -> list[Tile]:
    """The latest tiles before a time and id. The roll-up says which periods are worth reading."""
    values = only._asdict() | {"before_ms": before[0], "before_id": before[1], "most": most}
    first, last = stretch.since_ms // PERIOD_MS, min(stretch.until_ms - 1, before[0]) // PERIOD_MS
    periods = f"""SELECT period, max(verdict = 'good') FROM counts
        WHERE period BETWEEN :first AND :last AND {_MATCHES} GROUP BY period ORDER BY period DESC LIMIT :most + 2"""
    tiles: list[Tile] = []
    for period, any_good in reader.rows(periods, values | {"first": first, "last": last}):
        since_ms = max(stretch.since_ms, period * PERIOD_MS)
        until_ms = min(stretch.until_ms, (period + 1) * PERIOD_MS, before[0] + 1)
        query = f"""{_TILES} WHERE at_ms >= :since AND at_ms < :until {"" if any_good else "AND verdict != 'good'"}
            AND (at_ms < :before_ms OR id < :before_id) AND {_MATCHES} ORDER BY at_ms DESC, id DESC LIMIT :most"""
        tiles += map(Tile._make, reader.rows(query, values | {"since": since_ms, "until": until_ms}))
        if len(tiles) >= most:
            break
    return tiles[:most]


def trend(reader: Reader, bounds_ms: list[int], only: Filter) -> list[Step]:
    """A step between each two bounds."""
    steps = []
    for since_ms, until_ms in pairwise(bounds_ms):
        inspected = good = matching = 0
        for outcome, tiles in reader.counts(Stretch(since_ms, until_ms)).items():
            if only.recipe in ("", outcome.recipe):
                inspected += tiles * (outcome.verdict != "uninspected")
                good += tiles * (outcome.verdict == "good")
                matching += tiles * (
                    only.verdict in ("", outcome.verdict) and only.label in ("", outcome.label)
                )
        steps.append(Step(since_ms, inspected, good, matching))
    return steps


def latest_judged(reader: Reader, model: str, most: int) -> list[Tile]:
    query = f"{_TILES} WHERE {_RECENT} AND model = ? AND score IS NOT NULL ORDER BY id DESC LIMIT ?"
    return list(map(Tile._make, reader.rows(query, [model, most])))


def latest_rejects(reader: Reader, most: int) -> list[Tile]:
    """Only those of which a picture was kept."""
    query = f"""{_TILES} INDEXED BY tiles_with_pictures
        WHERE {_RECENT} AND picture != '' AND verdict != 'good' ORDER BY id DESC LIMIT ?"""
    return list(map(Tile._make, reader.rows(query, [most])))


def unreviewed(reader: Reader, recipe: str, most: int) -> list[Tile]:
    """Among the latest tiles with a picture, those that a model has judged and nobody has reviewed."""
    query = f"""SELECT * FROM ({_TILES} INDEXED BY tiles_with_pictures WHERE picture != '' ORDER BY id DESC LIMIT ?)
        WHERE recipe = ? AND length(features) AND id NOT IN (SELECT tile FROM reviews)"""
    return list(map(Tile._make, reader.rows(query, [most, recipe])))


def reviews(reader: Reader, first: int, last: int) -> dict[int, Review]:
    query = "SELECT tile, label, who, recipe FROM reviews WHERE tile BETWEEN ? AND ?"
    return {tile: Review(*review) for tile, *review in reader.rows(query, [first, last])}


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
