"""A folder of pictures to mark: each one's marks so far, and saving new ones beside it."""

from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from edge.files.labelme import write_marks
from edge.files.layout import is_no_class, sounds_good
from edge.files.pictures import as_pixels, bits_for, read_stored
from edge.station.station import Station
from edge.terms.defects import Marking
from edge.terms.errors import TilegateError
from edge.vision.healing import regions
from training.data.annotations import read_labelme
from training.data.folders import DEFECT, find_marks
from training.data.marks import Mark, read_mask


class Start(NamedTuple):
    marks: list[Marking]
    origin: str
    editable: bool = True
    """False where saving boxes would lose finer marks."""


class Folder:
    def __init__(self, root: Path, station: Station | None) -> None:
        if not root.is_dir():
            raise TilegateError(f"There is no folder {root}. Check the path.")
        self.root, self._station, self._turn = root, station, Lock()
        self.photos, self.marks, *_ = find_marks(root)
        if not self.photos:
            raise TilegateError(
                f"There are no pictures in {root}. Give a folder of PNG, JPEG, BMP or TIFF files."
            )
        self.pixels = lru_cache(2)(self._read)

    @property
    def kinds(self) -> list[str]:
        known = self._station.model.manifest.defect_kinds if self._station else ()
        marked = (mark.kind for marks in self.marks.values() for mark in marks)
        return sorted({*known, *marked} - {""})

    @property
    def first_to_mark(self) -> int:
        waiting = (
            number
            for number, photo in enumerate(self.photos)
            if photo not in self.marks and not self._is_good(photo)
        )
        return next(waiting, 0)

    def usual_kind(self, photo: Path) -> str:
        """For a mark that is given none: the picture's class folder."""
        names = [name for name in photo.relative_to(self.root.parent).parts[:-1] if not is_no_class(name)]
        return names[-1] if names and photo.parent != self.root and not self._is_good(photo) else DEFECT

    def start(self, photo: Path) -> Start:
        if photo in self.marks:
            boxes = [box for mark in self.marks[photo] for box in _boxes(mark)]
            if all(mark.is_box for mark in self.marks[photo]):
                return Start(boxes, "These are its saved marks.")
            return Start(
                boxes, "It has a mask or outlines, which are finer than boxes and stay as they are.", False
            )
        if not self._station:
            return Start([], "")
        pixels = self.pixels(photo)
        with self._turn:
            defects = self._station.inspect(pixels).defects
        size = np.array(pixels.shape[1::-1] * 2)
        marks = [Marking(each.kind, tuple(np.minimum(each.box / size, 1).tolist())) for each in defects]
        return Start(
            marks, "These are the model's marks, not yet saved." if marks else "The model marks nothing."
        )

    def save(self, photo: Path, marks: tuple[Marking, ...]) -> None:
        """With none, the picture is said to have no defect."""
        file = photo.with_suffix(".json")
        if file.exists():
            read_labelme(photo)  # Any other file of that name is refused, and stays.
        if not all(mark.is_box for mark in self.marks.get(photo, ())):
            raise TilegateError(
                "This picture has a mask or outlines. Change them in the tool that made them."
            )
        if marks and self._is_good(photo):
            raise TilegateError(
                "This picture lies among the good ones, where marks are ignored. Move it out first."
            )
        named = [Marking(mark.kind or self.usual_kind(photo), mark.box) for mark in marks]
        write_marks(photo, self.pixels(photo).shape, named)
        self.marks[photo] = read_labelme(photo)

    def _is_good(self, photo: Path) -> bool:
        return any(map(sounds_good, photo.relative_to(self.root).parts[:-1]))

    def _read(self, photo: Path) -> np.ndarray:
        stored = read_stored(photo)
        return as_pixels(
            stored, str(photo), self._station.optics.bits if self._station else bits_for(int(stored.max()))
        )


def _boxes(mark: Mark) -> list[Marking]:
    if mark.mask:
        height, width = (mask := read_mask(mark.mask)).shape
        return [
            Marking(
                mark.kind,
                (across.start / width, down.start / height, across.stop / width, down.stop / height),
            )
            for (down, across), _ in regions(mask)
        ]
    points = np.array(mark.outline)
    least = points.min(axis=0).clip(0, 0.999)
    return [Marking(mark.kind, (*least.tolist(), *points.max(axis=0).clip(least + 1e-4, 1).tolist()))]
