"""Writes tiles or events as CSV that is safe to open in a spreadsheet."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from edge.files.writing import head_of
from edge.journal.reader import Reader, Stretch
from edge.journal.rows import Event, RecordedTile
from edge.journal.times import local_time

DIGITS = {"ms": ".2f", "spare_ms": ".1f"} | dict.fromkeys(
    ("shade_difference", "shade_l", "shade_a", "shade_b", "width_mm", "length_mm", "squareness_mm"), ".3f"
)
"""Any other fraction gets nine digits, which give back a float32 exactly."""
SUREST = ("kind", "zone", "length_px", "area_px", "length_mm", "area_mm2")


class Column(NamedTuple):
    """As CSV text, so it may stand for several columns, or for none."""

    heading: str
    cell: Callable[[Any], str]


def export_tiles(reader: Reader, stretch: Stretch, file: TextIO, disagreements: bool = False) -> int:
    """A column for each feature of any model in the stretch. Returns the number of tiles."""
    models = sorted({outcome.model for outcome in reader.counts(stretch)})
    features = list(dict.fromkeys(name for model in models for name in reader.feature_names(model)))

    @cache
    def feature_cells(model: str, values: int) -> Callable[..., str]:
        # One call formats them all.
        places = {name: place for place, name in enumerate(reader.feature_names(model)[:values])}
        return ",".join(f"{{{places[name]}:.9g}}" if name in places else "" for name in features).format

    columns = _columns(RecordedTile)
    columns["picture"] = Column("picture", lambda tile: _text(tile.picture) if reader.picture(tile) else "")
    columns["features"] = Column(
        text_cells(*(f"feature:{name}" for name in features)),
        lambda tile: feature_cells(tile.model, len(values := tile.values))(*values),
    )
    del columns["accounted"], columns["routing"]
    columns["defects"] = Column(
        ",".join(["defect_count", *(f"defect_{name}" for name in SUREST), "defects"]), _defects
    )
    return _write(columns, reader.disagreements(stretch) if disagreements else reader.tiles(stretch), file)


def export_events(reader: Reader, stretch: Stretch, file: TextIO) -> int:
    return _write(_columns(Event), reader.events(stretch), file)


def is_export(path: Path, events: bool) -> bool:
    """By its first columns, which no release has changed."""
    first = list(_columns(Event if events else RecordedTile).values())[:5]
    heading = ",".join(column.heading for column in first)
    return head_of(path).removeprefix(codecs.BOM_UTF8).startswith(f"{heading},".encode())


@lru_cache(1000)
def text_cells(*cells: str) -> str:
    """A spreadsheet would run `=1+1` as a formula. After an apostrophe it stays text."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells
    )
    return line.getvalue().removesuffix("\r\n")


def _columns(row: type[RecordedTile | Event]) -> dict[str, Column]:
    """The id and the time first, and the rest in the row's own order."""

    def column(name: str) -> Column:
        place, kind = row._fields.index(name), row.__annotations__[name]
        if kind is str:
            return Column(name, lambda cells: _text(cells[place]))
        form = "d" if kind is int else DIGITS.get(name, ".9g")
        return Column(name, lambda cells: "" if cells[place] is None else format(cells[place], form))

    columns = {name: column(name) for name in ("id", "at_ms", *row._fields)}
    return columns | {"at_ms": Column("time,unix_ms", lambda cells: _time(cells.at_ms))}


def _write(columns: dict[str, Column], rows: Iterable[tuple], file: TextIO) -> int:
    headings, cells = zip(*(column for column in columns.values() if column.heading), strict=True)
    file.write(",".join(headings) + "\r\n")
    count = 0
    for row in rows:
        file.write(",".join([cell(row) for cell in cells]) + "\r\n")
        count += 1
    return count


def _text(cell: str) -> str:
    return cell and text_cells(cell)


def _defects(tile: RecordedTile) -> str:
    """How many, the surest in columns of its own, and all as JSON."""
    if not (found := tile.found):
        return "0" + "," * (len(SUREST) + 1)
    surest = ("" if (value := getattr(found[0], name)) is None else str(value) for name in SUREST)
    return text_cells(str(len(found)), *surest, tile.defects)


def _time(at_ms: int) -> str:
    return f"{local_time(at_ms)}.{at_ms % 1000:03},{at_ms}"
