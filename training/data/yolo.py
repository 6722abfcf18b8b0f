"""Reads a YOLO export: a list of classes, and for each picture a text file of boxes or outlines."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from edge.files.pictures import find_files
from edge.files.tables import read_text
from edge.terms.errors import TilegateError
from training.data.annotations import OVERHANG
from training.data.marks import Mark

MAX_BYTES = 2**22
DESCRIPTIONS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "_darknet.labels")


class _Description(msgspec.Struct):
    names: list[str | int] | dict[int, str | int]


def read_yolo(root: Path, photos: Sequence[Path]) -> dict[Path, tuple[Mark, ...]]:
    """Empty if it is no such export. As in YOLO, a picture below `images` with no text file has no defect."""
    files = find_files(root, {Path(name).suffix for name in DESCRIPTIONS})
    described = [path for name in DESCRIPTIONS for path in files if path.name.lower() == name]
    present = set(files)
    listings = {photo: [path for path in _listings(root, photo) if path in present] for photo in photos}
    if not described:
        if stray := next(
            (paths[0] for paths in listings.values() if paths and "labels" in paths[0].parts), None
        ):
            raise TilegateError(
                f"{stray} looks like YOLO's, but {root} has no data.yaml or classes.txt. Add it."
            )
        return {}
    if not any(listings.values()):
        if described[0].suffix == ".txt":
            return {}
        raise TilegateError(
            f"{root} has a {described[0].name}, but no marked picture. Each images/NAME.jpg needs its labels/NAME.txt."
        )
    kinds = _kinds(described[0])
    return {
        photo: _marks(paths[0], kinds) if paths else ()
        for photo, paths in listings.items()
        if paths or len(_listings(root, photo)) > 1
    }


def _listings(root: Path, photo: Path) -> list[Path]:
    """Where its text file may be."""
    folders, beside = list(photo.relative_to(root).parts[:-1]), photo.with_suffix(".txt")
    if "images" not in folders:
        return [beside]
    folders[len(folders) - 1 - folders[::-1].index("images")] = "labels"
    return [root.joinpath(*folders, beside.name), beside]


def _kinds(description: Path) -> dict[str, str]:
    names: list[str | int] | dict[int, str | int]
    if description.suffix.lower() not in (".yaml", ".yml"):
        names = [line.strip() for line in _text(description).splitlines() if line.strip()]
    else:
        try:
            names = msgspec.yaml.decode(_text(description), type=_Description).names
        except (msgspec.MsgspecError, RecursionError) as error:
            raise TilegateError(
                f"{description} does not list its classes under `names` ({error}). Export it again."
            ) from error
    return {
        str(number): str(name)
        for number, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise TilegateError(
            f"{path} is past the limit of {MAX_BYTES // 2**20} MB. Check that it is YOLO's file."
        )
    return read_text(path)


def _marks(listing: Path, kinds: dict[str, str]) -> tuple[Mark, ...]:
    marks = []
    for number, line in enumerate(_text(listing).splitlines(), 1):
        if not line.strip():
            continue
        kind, *words = line.split()
        try:
            marks.append(Mark(kinds[kind], outline=_outline(words)))
        except (KeyError, ValueError) as error:
            raise TilegateError(
                f"{listing}, line {number}: this is no mark. Write the number of a class ({', '.join(kinds)}), then a "
                "box's centre and size or an outline's points, each between 0 and 1, with spaces between."
            ) from error
    return tuple(marks)


def _outline(words: list[str]) -> tuple[tuple[float, float], ...]:
    points = np.array(words, float).reshape(-1, 2)
    if len(points) < 2 or not ((points >= -OVERHANG) & (points <= 1 + OVERHANG)).all():
        raise ValueError(words)
    if len(points) == 2:
        points = points[0] + points[1] * [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
    return tuple((x, y) for x, y in points.tolist())
