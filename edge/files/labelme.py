"""LabelMe's file of marks, `NAME.json` beside its picture. Review and `tilegate mark` write it, and training reads it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from edge.files.writing import write_atomically
from edge.terms.defects import Marking


class Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = "polygon"
    group_id: int | None = None
    flags: dict[str, Any] | None = {}


class Document(msgspec.Struct, rename="camel", kw_only=True):
    version: str = "5.0.1"
    flags: dict[str, Any] | None = {}
    shapes: list[Shape]
    image_path: str = ""
    image_data: str | None = None
    image_height: int | None = None
    image_width: int | None = None
    marked_with: str = ""


def write_marks(picture: Path, shape: tuple[int, ...], marks: Sequence[Marking]) -> None:
    height, width = shape[:2]
    shapes = [
        Shape(kind, [(left * width, top * height), (right * width, bottom * height)], "rectangle")
        for kind, (left, top, right, bottom) in map(msgspec.structs.astuple, marks)
    ]
    document = Document(
        shapes=shapes, image_path=picture.name, image_height=height, image_width=width, marked_with="tilegate"
    )
    write_atomically(picture.with_suffix(".json"), msgspec.json.format(msgspec.json.encode(document)) + b"\n")
