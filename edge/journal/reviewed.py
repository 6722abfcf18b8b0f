"""The reviewed tiles as a tar stream: a list first, then each picture."""

import io
import tarfile
import zipfile
from functools import cache
from typing import IO, Any

import msgspec

from edge.journal.browse import read_marks
from edge.journal.reader import Reader, Stretch
from edge.terms.defects import Marking

LISTING = "reviewed.json"


class Reviewed(msgspec.Struct):
    file: str
    """Unique to the tile, among all lines."""
    label: str
    """Empty if the picture is of no use. It is then not sent."""
    recipe: str
    camera: dict[str, Any] | None
    """The camera settings of the model that judged it."""
    marks: tuple[Marking, ...] = ()


class Listing(msgspec.Struct):
    tiles: list[Reviewed]
    format: int = 1


def write_reviewed(reader: Reader, stretch: Stretch, file: IO[bytes]) -> None:
    camera = cache(lambda model: _camera(reader.bundle(model)))
    query = """SELECT tile, picture, label, recipe, model, marks FROM reviews
        WHERE length(png) AND at_ms >= ? AND at_ms < ? ORDER BY tile"""
    tiles = {
        tile: Reviewed(picture.replace("/", "-"), label, recipe, camera(model), read_marks(marks))
        for tile, picture, label, recipe, model, marks in reader.rows(query, stretch)
    }
    with tarfile.open(fileobj=file, mode="w|") as tar:
        _add(tar, LISTING, msgspec.json.encode(Listing(list(tiles.values()))))
        for tile, reviewed in tiles.items():
            for (png,) in reader.rows("SELECT png FROM reviews WHERE tile = ? AND label != ''", [tile]):
                _add(tar, reviewed.file, png)


def _add(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    tar.addfile(member, io.BytesIO(content))


def _camera(bundle: bytes | None) -> dict[str, Any] | None:
    try:
        with zipfile.ZipFile(io.BytesIO(bundle or b"")) as files:
            return msgspec.json.decode(files.read("manifest.json")).get("camera")
    except (zipfile.BadZipFile, KeyError, ValueError):
        return None
