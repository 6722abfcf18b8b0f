"""Writes tiles or events as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TextIO

from edge.journal.reader import Reader, Stretch, Tile
from edge.journal.times import local_time

TILE_HEADER = (
    "id,time,unix_ms,run,number,verdict,label,score,reason,cause,state,gate,fate,model,ms,spare_ms,picture,"
    "recipe,threshold,shadow_model,shadow_verdict,shadow_label,shadow_score,"
    "lot,shade_difference,shade_l,shade_a,shade_b"
)
EVENT_HEADER = "id,time,unix_ms,run,kind,name,detail,who"


def export_tiles(reader: Reader, stretch: Stretch, file: TextIO, disagreements: bool = False) -> int:
    """A column for each feature of any model in the stretch. Returns the number of tiles."""
    models = sorted({outcome.model for outcome in reader.counts(stretch)})
    columns = list(dict.fromkeys(name for model in models for name in reader.feature_names(model)))
    file.write(",".join([TILE_HEADER, *(text_cells(f"feature:{name}") for name in columns)]) + "\r\n")

    @cache
    def feature_cells(model: str, values: int) -> Callable[..., str]:
        # One call formats a whole row. Nine digits give back a float32 exactly.
        places = {name: place for place, name in enumerate(reader.feature_names(model)[:values])}
        return "".join(f",{{{places[name]}:.9g}}" if name in places else "," for name in columns).format

    count = 0
    for tile in reader.disagreements(stretch) if disagreements else reader.tiles(stretch):
        values = tile.values
        file.write(
            f"{tile.id},{_time(tile.at_ms)},{tile.run},{tile.number},"
            f"{text_cells(tile.verdict, tile.label)},{_number(tile.score, '.9g')},"
            f"{text_cells(tile.reason, tile.cause, tile.state, tile.gate, tile.fate, tile.model)},"
            f"{_number(tile.ms, '.2f')},{_number(tile.spare_ms, '.1f')},"
            f"{text_cells(tile.picture) if reader.picture(tile) else ''},"
            f"{text_cells(tile.recipe) if tile.recipe else ''},{_number(tile.threshold, '.9g')},"
            f"{text_cells(tile.shadow_model, tile.shadow_verdict, tile.shadow_label)},{_number(tile.shadow_score, '.9g')}"
            f",{_shade(tile)}{feature_cells(tile.model, len(values))(*values)}\r\n"
        )
        count += 1
    return count


def export_events(reader: Reader, stretch: Stretch, file: TextIO) -> int:
    file.write(EVENT_HEADER + "\r\n")
    count = 0
    for event in reader.events(stretch):
        words = text_cells(event.kind, event.name, event.detail, event.who)
        file.write(f"{event.id},{_time(event.at_ms)},{event.run},{words}\r\n")
        count += 1
    return count


@lru_cache(1000)
def text_cells(*cells: str) -> str:
    """A spreadsheet would run `=1+1` as a formula. After an apostrophe it stays text."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells
    )
    return line.getvalue().removesuffix("\r\n")


def _shade(tile: Tile) -> str:
    if tile.shade_l is None:
        return ",,,,"
    numbers = (tile.shade_difference, tile.shade_l, tile.shade_a, tile.shade_b)
    return ",".join([text_cells(tile.lot) if tile.lot else "", *(_number(each, ".3f") for each in numbers)])


def _time(at_ms: int) -> str:
    return f"{local_time(at_ms)}.{at_ms % 1000:03},{at_ms}"


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)
