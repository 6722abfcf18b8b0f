"""Reads the boxes and outlines that COCO, Pascal VOC and LabelMe files give for the pictures in a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import cv2
import msgspec
import numpy as np

from edge.files import labelme
from edge.files.pictures import MAX_PIXELS, find_files, read_stored
from edge.files.tables import read_text, spelling_key
from edge.terms.errors import TilegateError
from training.data.marks import Mark, box_outline

MAX_BYTES = 256 * 2**20
OVERHANG = 0.05
POINT_PX = 3
"""The radius that a point is taken to have."""


class Annotations(NamedTuple):
    marks: dict[Path, tuple[Mark, ...]]
    """Empty for a picture that is said to have no defect."""
    formats: set[str]
    complete: bool = True
    """False if a picture that is not named has merely not been looked at."""


class _Unreadable(TilegateError):
    pass


class _Keys(msgspec.Struct):
    shapes: msgspec.Raw = msgspec.Raw()
    annotations: msgspec.Raw = msgspec.Raw()
    images: msgspec.Raw = msgspec.Raw()


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float = 0
    height: float = 0


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Object(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: list[list[float]] | dict[str, Any] | None = None


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Category]


def read_annotations(root: Path, photos: Sequence[Path]) -> Annotations:
    by_stem = defaultdict(list)
    for photo in photos:
        by_stem[photo.stem.casefold()].append(photo)
    found, complete = Annotations({}, set()), True
    for file in find_files(root, {".json", ".xml"}):
        own = by_stem.get(file.stem.casefold())
        try:
            with _naming(file):
                complete &= _read_into(found, file, own, by_stem)
        except _Unreadable:
            # Any other file of these kinds may be anybody's.
            if (
                own
                or "COCO" in found.formats
                or re.search("coco|annot|instances|label", str(file.relative_to(root)), re.I)
            ):
                raise
    return found._replace(complete=complete)


def _read_into(
    found: Annotations, file: Path, own: list[Path] | None, by_stem: dict[str, list[Path]]
) -> bool:
    """`own` are the photos of the file's name. Returns `complete`."""
    if file.suffix.lower() == ".xml":
        if own and (top := ElementTree.parse(file).getroot()).tag == "annotation":
            photo = _nearest(file, own)
            found.marks[photo] = _voc(top, photo)
            found.formats.add("Pascal VOC")
        return True
    keys = msgspec.json.decode(text := read_text(file), type=_Keys | list)
    if isinstance(keys, _Keys) and keys.shapes and own:
        photo, document = _nearest(file, own), msgspec.json.decode(text, type=labelme.Document, strict=False)
        found.marks[photo] = _labelme(document, photo)
        found.formats.add("LabelMe")
        return not document.marked_with
    if isinstance(keys, _Keys) and keys.images and keys.annotations:
        found.formats.add("COCO")
        found.marks.update(_coco(msgspec.json.decode(text, type=_Coco, strict=False), file, by_stem))
    return True


def read_labelme(photo: Path) -> tuple[Mark, ...]:
    with _naming(file := photo.with_suffix(".json")):
        return _labelme(msgspec.json.decode(read_text(file), type=labelme.Document, strict=False), photo)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    if file.stat().st_size > MAX_BYTES:
        raise TilegateError(
            f"{file} is past the limit of {MAX_BYTES // 2**20} MB for a file of marks. Split it."
        )
    try:
        yield
    except (ValueError, LookupError, TypeError, RecursionError, ElementTree.ParseError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise _Unreadable(f"The marks in {file} cannot be read: {cause}. Export them again.") from None


def _nearest(file: Path, photos: Sequence[Path]) -> Path:
    """Of the photos of one name, the one whose path is most like that of the file which names it."""
    words = set(re.split(r"[/_.-]", str(file))) | set(file.parts)

    def likeness(photo: Path) -> tuple[int, int]:
        return len(os.path.commonpath([file, photo])), len(words.intersection(photo.parts[:-1]))

    best, *others = sorted(photos, key=likeness, reverse=True)
    if others and likeness(others[0]) == likeness(best):
        raise TilegateError(
            f"The marks in {file} could be for {best} or for {others[0]}. Rename or remove one."
        )
    return best


def _size(photo: Path, width: float | None, height: float | None) -> tuple[float, float]:
    if width and height:
        return width, height
    height, width = read_stored(photo).shape[:2]
    return width, height


def _mark(kind: str, points: Any, size: tuple[float, float]) -> Mark:
    shares = np.array(points, float).reshape(-1, 2) / size
    if not kind.strip():
        raise ValueError("a mark has no name")
    if (
        not len(shares)
        or not np.isfinite(shares).all()
        or (shares.min(0) > 1).any()
        or (shares.max(0) < 0).any()
    ):
        raise ValueError(f"a mark of {kind} lies outside its picture")
    return Mark(kind.strip(), outline=tuple((x, y) for x, y in shares.clip(-OVERHANG, 1 + OVERHANG).tolist()))


def _voc(top: ElementTree.Element, photo: Path) -> tuple[Mark, ...]:
    def number(element: ElementTree.Element, path: str, default: str | None = None) -> float:
        if (text := element.findtext(path) or default) is None:
            raise KeyError(path)
        return float(text)

    size = _size(photo, number(top, "size/width", "0"), number(top, "size/height", "0"))
    return tuple(
        _mark(each.findtext("name", ""), box_outline(*(number(each, f"bndbox/{end}") for end in _ENDS)), size)
        for each in top.iter("object")
    )


_ENDS = ("xmin", "ymin", "xmax", "ymax")


def _labelme(document: labelme.Document, photo: Path) -> tuple[Mark, ...]:
    size = _size(photo, document.image_width, document.image_height)

    def outline(shape: labelme.Shape) -> Any:
        points, form = np.array(shape.points), spelling_key(shape.shape_type or "")
        if form in ("rectangle", "mask"):
            return box_outline(*points.min(axis=0), *points.max(axis=0))
        if form in ("circle", "point"):
            radius = np.linalg.norm(points[-1] - points[0]) or POINT_PX
            turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
            return points[0] + radius * np.c_[np.cos(turns), np.sin(turns)]
        if form in ("line", "linestrip"):
            return np.r_[points - 1, points[::-1] + 1]
        return points

    return tuple(_mark(shape.label, outline(shape), size) for shape in document.shapes)


def _coco(coco: _Coco, file: Path, by_stem: dict[str, list[Path]]) -> dict[Path, tuple[Mark, ...]]:
    kinds, objects = {str(each.id): each.name for each in coco.categories}, defaultdict(list)
    for each in coco.annotations:
        objects[str(each.image_id)].append(each)
    marks = {}
    for image in coco.images:
        named = Path(image.file_name.replace("\\", "/"))
        photos = by_stem.get(named.stem.casefold(), [])
        if not photos:
            raise TilegateError(
                f"{file} names {image.file_name}, and there is no such picture. Put it beside the others."
            )
        photo = _nearest(
            file, [each for each in photos if each.parts[-len(named.parts) :] == named.parts] or photos
        )
        size = _size(photo, image.width, image.height)
        marks[photo] = tuple(
            _mark(kinds[str(each.category_id)], points, size)
            for each in objects[str(image.id)]
            for points in _outlines(each)
        )
    return marks


def _outlines(marked: _Object) -> list[Any]:
    if isinstance(runs := marked.segmentation, dict):
        from pycocotools import mask

        height, width = runs["size"]
        counts = runs["counts"]
        if not 0 < height * width <= MAX_PIXELS or (
            isinstance(counts, list) and sum(counts) != height * width
        ):
            raise ValueError("a run-length mask does not fit its size")
        pixels = mask.decode(mask.frPyObjects(runs, height, width) if isinstance(counts, list) else runs)
        return [
            each + 0.5
            for each in cv2.findContours(
                np.ascontiguousarray(pixels), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )[0]
        ]
    if outlines := [points for points in runs or () if points]:
        return outlines
    left, top, width, height = marked.bbox or []
    return [box_outline(left, top, left + width, top + height)]
