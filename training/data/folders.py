"""Reads a folder of pictures as it comes: finds their marks, and each one's class by its folder or by those marks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple
from urllib.parse import unquote

from edge.files.layout import is_no_class, sounds_good
from edge.files.pictures import find_pictures
from edge.files.tables import spelling_key
from edge.terms.errors import TilegateError
from training.data.annotations import read_annotations
from training.data.marks import Mark, read_mask
from training.data.masks import part_masks
from training.data.yolo import read_yolo

GOOD, DEFECT = "good", "defect"
_BAD = re.compile(
    r"bad|ng|nok|not.?ok|fail(ed)?|rejects?|defect(s|ive)?|anomal(y|ies|ous)|abnormal|damaged", re.I
)
MARKED_SHARE = 0.8
"""A folder in which so many masks show something is taken to name their kind."""


class Marked(NamedTuple):
    photos: list[Path]
    marks: dict[Path, tuple[Mark, ...]]
    """Empty for a picture that is said to have no defect."""
    complete: bool
    """As in `Annotations`."""
    remarks: list[str]
    """What was found, in words."""


def find_marks(root: Path) -> Marked:
    photos, masks, count = part_masks(root, find_pictures(root))
    shapes, formats, complete = read_annotations(root, photos)
    if yolo := read_yolo(root, photos):
        shapes, formats = yolo | shapes, formats | {"YOLO"}
    remarks = [f"Marks are read from {' and '.join(sorted(formats))} files."] if formats else []
    if count:
        lost = count - sum(map(len, masks.values()))
        remarks.append(
            f"{count} pictures are masks, and no tiles{f'; {lost} of them have no photo' if lost else ''}."
        )
    # An export that has both shows the same defects twice, and only the shapes say their kinds.
    return Marked(photos, masks | shapes, complete, remarks)


def find_labels(root: Path, marked: Marked, passing: Collection[str]) -> dict[Path, str]:
    """For each photo that has one. `passing` are the classes that the user says pass."""
    if not marked.photos:
        raise TilegateError(
            f"There are no pictures in {root}. Make a folder for each class in it, such as good/ and crack/."
        )
    asked = set(map(spelling_key, passing))

    def passes(name: str) -> bool:
        return sounds_good(name) or spelling_key(name) in asked

    folders = _class_folders(root, marked.photos, passes)
    if marked.marks and not any(map(passes, folders.values())):
        return _by_marks(marked, folders, passes)
    if not folders:
        raise TilegateError(
            f"The pictures in {root} are in no class folder, and have no marks. "
            "Sort them into folders such as good/ and crack/, or use `tilegate mark`."
        )
    # A marked picture says what it is, wherever it lies.
    loose = marked._replace(photos=[photo for photo in marked.marks if photo not in folders], complete=False)
    return dict(sorted((folders | _by_marks(loose, {}, passes)).items()))


def _class_folders(root: Path, photos: Sequence[Path], passes: Callable[[str], bool]) -> dict[Path, str]:
    """The first folder on each one's path that is no split, and no wrapper around all the classes."""
    paths = {photo: names for photo in photos if (names := _names(root, photo))}
    while paths and not any(passes(names[0]) for names in paths.values()):
        holders = sorted({names[0] for names in paths.values() if any(map(passes, names))})
        if not holders:
            break
        if len(tops := {names[0] for names in paths.values()}) > 1:
            raise TilegateError(
                f"{root} holds {len(tops)} products or batches, and {holders[0]} has classes of its own. Train a model "
                "for each product. For batches of one product, give each batch's folder to the same `train`."
            )
        paths = {photo: names[1:] for photo, names in paths.items() if names[1:]}
    for name in {names[0] for names in paths.values()}:
        if (shown := as_text(name)) != name:
            raise TilegateError(
                f"The class folder {shown} in {as_text(str(root))} has a name that is not UTF-8. Rename it."
            )
    # `deploy pull` writes a character that no folder name can hold as %2F and the like.
    return {photo: unquote(names[0]) for photo, names in paths.items()}


def _names(root: Path, photo: Path) -> list[str]:
    names = [name for name in photo.relative_to(root).parts[:-1] if not is_no_class(name)]
    if names and photo.parent.name == "Imgs" and re.match("MT_.", names[-1]):
        names[-1] = GOOD if names[-1] == "MT_Free" else names[-1][3:]  # The Magnetic Tile set, as published.
    return names


def _by_marks(marked: Marked, folders: dict[Path, str], passes: Callable[[str], bool]) -> dict[Path, str]:
    """A picture's label is its commonest kind of mark. Masks name none, so theirs is their folder's."""
    defects = {
        photo: [
            mark
            for mark in marked.marks[photo]
            if not passes(mark.kind) and (not mark.mask or read_mask(mark.mask).any())
        ]
        for photo in marked.photos
        if photo in marked.marks
    }
    shown: defaultdict[str, Counter[bool]] = defaultdict(Counter)
    for photo, marks in defects.items():
        if photo in folders and any(mark.mask for mark in marked.marks[photo]):
            shown[folders[photo]][bool(marks)] += 1
    several = len(set(folders.values())) > 1
    kinds = {spelling_key(mark.kind) for marks in defects.values() for mark in marks} - {""}
    named = {
        folder
        for folder in set(folders.values())
        if spelling_key(folder) in kinds
        or _BAD.fullmatch(folder)
        or shown[folder][True] > MARKED_SHARE * shown[folder].total()
    }
    if named:
        # Beside a class, any folder without good tiles is one too.
        named |= set(folders.values()) - {folders.get(photo) for photo, marks in defects.items() if not marks}
    # Where some are said to be good, or lie in other folders, silence about a picture says nothing.
    silence_is_good = marked.complete and all(defects.values()) and not several
    labels = {}
    for photo in marked.photos:
        folder = folders[photo] if folders.get(photo) in named else ""
        if marks := defects.get(photo, []):
            labels[photo] = mode(mark.kind for mark in marks) or folder or DEFECT
        elif folder or photo in defects or silence_is_good:
            labels[photo] = folder or GOOD
    if silent := sum(label == GOOD and photo not in defects for photo, label in labels.items()):
        marked.remarks.append(f"{silent} pictures have no file of marks, and are taken for good.")
    return labels


def as_text(words: str) -> str:
    """With each byte of a path that is not UTF-8 spelt out, as \\xea, so that a model or a page can hold it."""
    return words.encode(errors="surrogateescape").decode(errors="backslashreplace")
