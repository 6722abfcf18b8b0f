"""Tells mask pictures from photos, and finds the photo of each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.files.layout import holds_masks, is_no_class, is_split, sounds_good
from edge.files.pictures import read_stored
from edge.terms.errors import TilegateError
from training.data.marks import Mark

_WORD = "(?:defect_?)?(?:masks?|labels?|gt|ground_?truth|seg|segmentation|anno|annotation|target)"
_NAMED = re.compile(rf"(.+?)[-_. ]{_WORD}(?:[-_]?\d+)?|{_WORD}[-_](.+)", re.IGNORECASE)
_LOSSY = (".jpg", ".jpeg")
FLAT = 0.97


class Masks(NamedTuple):
    photos: list[Path]
    marks: dict[Path, tuple[Mark, ...]]
    pictures: int
    """How many are masks, with or without a photo."""


def looks_like_mask(pixels: np.ndarray) -> bool:
    """Mostly black, and the rest white; or black with a few low levels that number its defects."""
    few = pixels[::3, ::3]
    black, white = np.mean(few <= 8), np.mean(few >= 247)
    return bool(black > 0.5 and black + white >= FLAT and (white > 0 or np.mean(few == 0) > 0.5))


def part_masks(root: Path, pictures: Sequence[Path]) -> Masks:
    """A mask lies in a folder for masks, or is named after its photo, or differs from it only in its ending."""
    apart = {path for path in pictures if any(map(holds_masks, _folders(root, path)))}
    twins = defaultdict(list)
    for path in pictures:
        twins[path.parent, path.stem].append(path)
    beside = {
        path: twin
        for same in twins.values()
        for path in same
        for twin in same
        if twin != path and path not in apart and _masks_its_twin(path)
    }
    named = {path for path in pictures if _NAMED.fullmatch(path.stem)}
    index = defaultdict(list)
    for photo in (path for path in pictures if not (path in apart or path in named or path in beside)):
        for key in _keys(root, photo, photo.stem):
            index[key].append(photo)
    marks: defaultdict[Path, tuple[Mark, ...]] = defaultdict(tuple)
    masks = set(apart)
    for mask in sorted({*apart, *named, *beside}):
        if photo_of := beside.get(mask) or _photo_of(root, mask, index):
            # Where the photos are in no class folder, that of the mask names the kind.
            own = [name for name in _classes(root, mask) if name not in _classes(root, photo_of)]
            marks[photo_of] += (
                Mark(own[-1] if own and not _classes(root, photo_of) else "", mask=str(mask)),
            )
            masks.add(mask)
    return Masks([path for path in pictures if path not in masks], dict(marks), len(masks))


def _masks_its_twin(path: Path) -> bool:
    if path.suffix.lower() in _LOSSY:
        return False
    # In the Magnetic Tile set, a mask can be mostly white.
    return path.parent.name == "Imgs" or looks_like_mask(read_stored(path))


def _folders(root: Path, path: Path) -> tuple[str, ...]:
    return path.relative_to(root).parts[:-1]


def _classes(root: Path, path: Path) -> tuple[str, ...]:
    return tuple(name for name in _folders(root, path) if not is_no_class(name))


def _keys(root: Path, path: Path, stem: str) -> list[tuple[object, ...]]:
    """By which a mask and its photo meet, the most telling first."""
    folders, stem = [name.casefold() for name in _folders(root, path)], stem.casefold()
    splits = tuple(name for name in folders if is_split(name))
    classes = tuple(name for name in folders if not is_no_class(name))
    return [
        (stem, path.parent),
        (stem, splits, classes),
        (stem, "classes", classes),
        (stem, "splits", splits),
        (stem,),
    ]


def _photo_of(root: Path, mask: Path, index: dict[tuple[object, ...], list[Path]]) -> Path | None:
    named = _NAMED.fullmatch(mask.stem)
    for key in _keys(root, mask, named[1] or named[2] if named else mask.stem):
        found = index.get(key, [])
        # Good tiles often have the numbers of bad ones, and no masks.
        found = [path for path in found if not any(map(sounds_good, _folders(root, path)))] or found
        if len(found) > 1:
            raise TilegateError(
                f"The mask {mask} could belong to {found[0]} or to {found[1]}. "
                "Put masks in folders named as their pictures' are, or name each in a labels.csv."
            )
        if found:
            return found[0]
    return None
