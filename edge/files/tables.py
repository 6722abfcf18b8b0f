"""Reads CSV files as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from edge.terms.errors import TilegateError

SUFFIXES = (".csv", ".tsv", ".txt")
MAX_BYTES = 256 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 10_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"
TITLE_ROWS = 20
"""The header is looked for this far down."""

_JOINT = "\ud800"
"""No UTF-8 text can hold this."""
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def spelling_key(name: str) -> str:
    """What names that differ only in case, spaces, a full stop or the coding of letters have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().rstrip(".\0")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[str]
    """Each row's cells in one string, which takes a quarter of the memory of a list."""
    lines: list[int]
    """Each row's line in the file."""

    def _cells(self) -> Iterator[list[str]]:
        return (row.split(_JOINT) for row in self.rows)

    def has(self, column: str) -> bool:
        return spelling_key(column) in map(spelling_key, self.header)

    def texts(self, column: str, *, required: bool = True) -> list[str]:
        (index,) = self._indices([column])
        cells = [row[index].strip() for row in self._cells()]
        if required and "" in cells:
            raise self.error(cells.index(""), f"{column} is empty. Fill it in or remove the row")
        return cells

    def numbers(self, columns: Sequence[str]) -> np.ndarray:
        """Float32, a row for each row. The decimal mark is a point or a comma, the same throughout."""
        indices = self._indices(columns)
        values = np.empty((len(self.rows), len(indices)), np.float32)
        commas = self._has_decimal_commas(indices)
        with np.errstate(over="ignore"):
            for number, row in enumerate(self._cells()):
                cells = [row[index] for index in indices]
                try:
                    values[number] = (
                        [_decimal_comma(cell) for cell in cells] if commas else list(map(float, cells))
                    )
                except ValueError:
                    values[number] = [_number_or_nan(cell, commas) for cell in cells]
        if not np.isfinite(values).all():
            number, place = np.argwhere(~np.isfinite(values))[0]
            cell = self.rows[number].split(_JOINT)[indices[place]]
            raise self.error(
                number,
                f"{columns[place]} is {cell!r}. Write a plain number, with a decimal "
                f"{'comma' if commas else 'point'} and no unit or thousands mark, or remove the row or the column",
            )
        return values

    def is_notes(self, column: str) -> bool:
        """Whether no cell of it has a digit."""
        (index,) = self._indices([column])
        return not any(character.isdigit() for row in self._cells() for character in row[index])

    def error(self, row: int, message: str) -> TilegateError:
        return TilegateError(f"{self.path}, line {self.lines[row]}: {message}.")

    def _indices(self, columns: Sequence[str]) -> list[int]:
        places = {spelling_key(name): index for index, name in enumerate(self.header)}
        return [places[spelling_key(column)] for column in columns]

    def _has_decimal_commas(self, indices: list[int]) -> bool:
        doubtful = None
        for number, row in enumerate(self._cells()):
            for cell in (row[index].strip() for index in indices):
                if mark := _COULD_BE_THOUSANDS.fullmatch(cell):
                    doubtful = doubtful or ((number, cell) if mark[1] == "," else None)
                elif "," in cell or "." in cell:
                    return cell.count(",") == 1 and "." not in cell
        if doubtful:
            raise self.error(
                doubtful[0],
                f"the comma in {doubtful[1]} may mark decimals or thousands. Save numbers as 1234.5",
            )
        return False


def _decimal_comma(cell: str) -> float:
    if "." in cell:
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def _number_or_nan(cell: str, commas: bool) -> float:
    try:
        return _decimal_comma(cell) if commas else float(cell)
    except ValueError:
        return np.nan


def read_text(path: Path) -> str:
    import charset_normalizer  # Slow to load, and the daemon reads no table.

    text = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1.0).best()
    if text is None:
        raise TilegateError(f"{path} is not UTF-8, UTF-16 or Western European text. Save it as UTF-8.")
    return str(text)


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The rows below the header, which is the first row that names all `required` columns."""
    if path.stat().st_size > MAX_BYTES:
        raise TilegateError(f"{path} is past the limit of {MAX_BYTES // 2**20} MB for a table. Split it.")
    try:
        table = _read(path, io.StringIO(read_text(path), newline=""), required)
    except csv.Error as error:
        raise TilegateError(
            f"{path} is not a well-formed table ({error}). Check its quotation marks."
        ) from error
    if not table.rows:
        raise TilegateError(f"{path} has no rows below its header. Add a row for each tile.")
    return table


def _read(path: Path, text: TextIO, required: Sequence[str]) -> Table:
    header, records = _find_header(path, text, required)
    table = Table(path, header, [], [])
    keys = [spelling_key(name) for name in header]
    for line, row in records:
        if spelling_key(row[0]) == keys[0] and [spelling_key(cell) for cell in row] == keys:
            continue  # Two exports were joined, each with its header.
        table.rows.append(_JOINT.join(row) + _JOINT * (len(header) - len(row)))
        table.lines.append(line)
        if any(cell.strip() for cell in row[len(header) :]):
            raise table.error(
                -1, "there are more cells than columns. Put a cell that holds the separator in quotes"
            )
        if len(table.rows) > MAX_ROWS:
            raise TilegateError(f"{path} is past the limit of {MAX_ROWS:,} rows. Split it.")
    return table


Records = Iterator[tuple[int, list[str]]]


def _records(text: TextIO, separator: str) -> Records:
    text.seek(0)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if any(cell.strip() for cell in row))


def _find_header(path: Path, text: TextIO, required: Sequence[str]) -> tuple[list[str], Records]:
    fewest_missing = list(required)
    for separator in SEPARATORS:
        records = _records(text, separator)
        for _, row in islice(records, TITLE_ROWS):
            if len(row) > MAX_COLUMNS:
                raise TilegateError(f"{path} is past the limit of {MAX_COLUMNS:,} columns. Remove some.")
            keys = [spelling_key(cell) for cell in row]
            present = set(keys)
            missing = [name for name in required if spelling_key(name) not in present]
            if not missing:
                if len(present - {""}) < len(keys) - keys.count(""):
                    twice = next(key for key in keys if key and keys.count(key) > 1)
                    raise TilegateError(f"{path} has two columns named {twice!r}. Rename or remove one.")
                return [cell.strip() for cell in row], records
            fewest_missing = min(fewest_missing, missing, key=len)
    raise TilegateError(
        f"{path} has no column named {', '.join(fewest_missing[:5])}. Name it in the header row."
    )


def _path(table: Table, name: str) -> Path:
    """Relative to the table's own folder. Windows's backslashes are understood."""
    return table.path.parent / name.replace("\\", "/")


def lists_pictures(table: Table) -> bool:
    return table.path.name.lower() == "labels.csv" or any(
        _path(table, name).is_file() for name in table.texts("file")
    )


def _picture(table: Table, row: int, name: str) -> Path:
    if not (file := _path(table, name)).is_file():
        raise table.error(row, f"there is no picture {file}. Paths are relative to the table's folder")
    return file


def listed_files(table: Table) -> list[Path]:
    return [_picture(table, row, name) for row, name in enumerate(table.texts("file"))]


def optional_files(table: Table, column: str) -> list[Path | None]:
    names = table.texts(column, required=False)
    return [_picture(table, row, name) if name else None for row, name in enumerate(names)]
