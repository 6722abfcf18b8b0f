"""Reads a YOLO export: `data.yaml`, and for each picture a text file of boxes or outlines."""

from pathlib import Path

import msgspec
import numpy as np

from edge.files.pictures import find_pictures
from edge.terms.errors import TilegateError
from training.data.marks import Mark

MAX_BYTES = 2**22
OVERHANG = 0.05
"""Tools let a mark reach a little past the picture."""


class _Description(msgspec.Struct):
    names: list[str | int] | dict[int, str | int]


def find_description(folder: Path) -> Path | None:
    return next(
        (path for path in sorted(folder.iterdir()) if path.name.lower() in ("data.yaml", "data.yml")), None
    )


def read_yolo(description: Path) -> dict[str, tuple[Mark, ...]]:
    """The marks of each picture below an `images` folder, in all splits. As in YOLO, no file means no defect."""
    root = description.parent
    try:
        names = msgspec.yaml.decode(_text(description), type=_Description).names
    except (msgspec.MsgspecError, RecursionError) as error:
        raise TilegateError(
            f"{description} does not list its classes under `names` ({error}). Export it again."
        ) from error
    kinds = {
        str(number): str(name)
        for number, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }
    found = {}
    for picture in find_pictures(root):
        folders = list(picture.relative_to(root).parts[:-1])
        if "images" in folders:
            folders[len(folders) - 1 - folders[::-1].index("images")] = "labels"
            listing = root.joinpath(*folders, f"{picture.stem}.txt")
            found[str(picture)] = _marks(listing, kinds) if listing.is_file() else ()
    if not any(found.values()):
        raise TilegateError(
            f"{root} has a {description.name}, but no marked picture. Each images/NAME.jpg needs its labels/NAME.txt."
        )
    return found


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise TilegateError(
            f"{path} is past the limit of {MAX_BYTES // 2**20} MB. Check that it is YOLO's file."
        )
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TilegateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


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
