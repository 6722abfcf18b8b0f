"""Reads labelled tiles: class folders, a `labels.csv`, a YOLO export, or a table of features."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import msgspec
import numpy as np

from edge.camera.record import FILE_NAME, CameraRecord, as_record, differences, read_record
from edge.files import tables
from edge.files.pictures import find_pictures
from edge.files.tables import spelling_key
from edge.model.manifest import Kind
from edge.terms.errors import TilegateError
from edge.vision.framing import Framing
from training.data.edits import AS_TAKEN, Edit
from training.data.marks import Mark
from training.data.yolo import find_description, read_yolo

GOOD = "good"
NOT_FEATURES = ("", "label", "group", "fold", "file", "id")
MAX_CLASSES = 50
SPLIT_FOLDERS = ("train", "test", "val", "images")
MASK_FOLDERS = ("ground_truth", "masks")


class Source(NamedTuple):
    file: str
    edit: Edit = AS_TAKEN
    marks: tuple[Mark, ...] = ()
    framing: Framing | None = None


@dataclass(frozen=True)
class Dataset:
    source: Path
    names: list[str]
    """A picture's path, or a row's place in its table."""
    labels: list[str]
    groups: list[str] | None = None
    """Which rows show one physical tile, where the user says so."""
    columns: list[str] = field(default_factory=list)
    table: np.ndarray | None = None
    """None for pictures."""
    camera: dict[str, Any] | None = None
    """The camera record, in the plain form that a model holds."""
    unlabelled: int = 0
    """Pictures that lie beside the class folders, in none of them."""
    notes: list[str] = field(default_factory=list)
    """A table's columns of text."""
    marks: dict[str, tuple[Mark, ...]] = field(default_factory=dict)
    """By name, for the pictures whose defects are marked."""
    edits: list[Edit] = field(default_factory=list)
    """For each row; empty if all are as they were taken. An edited row comes after its photo's, and shares its name."""
    framing: Framing | None = None

    @property
    def kind(self) -> Kind:
        return "pictures" if self.table is None else "table"

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))

    @property
    def sources(self) -> list[Source]:
        return [self.source_of(row) for row in range(len(self.names))]

    def source_of(self, row: int) -> Source:
        name = self.names[row]
        return Source(
            name, self.edits[row] if self.edits else AS_TAKEN, self.marks.get(name, ()), self.framing
        )

    @property
    def photos(self) -> np.ndarray:
        """Which rows are as they were taken."""
        return np.array([edit == AS_TAKEN for edit in self.edits] or [True] * len(self.names))

    @property
    def has_drawn_defects(self) -> bool:
        return any(edit.defect_seed for edit in self.edits)

    def with_edited(self, rows: Sequence[int], edits: Sequence[Edit], labels: Sequence[str]) -> Self:
        """With a further row for each of `rows`."""
        return self.with_rows(replace(self.take(rows), labels=list(labels), edits=list(edits)))

    def with_rows(self, more: Self) -> Self:
        """`more` is another part of the same data set."""
        return replace(
            self,
            names=self.names + more.names,
            labels=self.labels + more.labels,
            groups=self.groups and self.groups + (more.groups or []),
            table=None if self.table is None else np.r_[self.table, more.table],
            edits=[source.edit for source in self.sources + more.sources] if self.edits or more.edits else [],
        )

    def sample(self, most: int, seed: int) -> np.ndarray:
        """At most so many rows, in order. Only the largest classes are thinned, and edited rows keep their photos."""
        codes = np.unique(self.labels, return_inverse=True)[1]
        order = np.random.default_rng(seed).permutation(len(codes))
        place_in_class = np.zeros(len(codes), int)
        for code in np.unique(codes):
            members = order[codes[order] == code]
            place_in_class[members] = np.arange(len(members))
        edited = {name for name, photo in zip(self.names, self.photos, strict=True) if not photo}
        place_in_class[[name in edited for name in self.names]] = -1
        return np.sort(np.argsort(place_in_class, kind="stable")[:most])

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        return replace(
            self,
            names=[self.names[row] for row in rows],
            labels=[self.labels[row] for row in rows],
            groups=self.groups and [self.groups[row] for row in rows],
            table=None if self.table is None else self.table[rows],
            edits=self.edits and [self.edits[row] for row in rows],
        )


def read_dataset(source: Path, columns: Sequence[str] | None = None) -> Dataset:
    """`columns` names the features to take from a table; by default they are all but `NOT_FEATURES`."""
    if not source.exists():
        raise TilegateError(f"There is no file or folder {source}. Check the path.")
    if source.is_dir():
        listing = next((path for path in sorted(source.iterdir()) if path.name.lower() == "labels.csv"), None)
        if listing:
            dataset = _from_table(listing, columns)
        elif description := find_description(source):
            dataset = _from_marks(source, read_yolo(description))
        else:
            dataset = _from_folders(source)
    elif source.suffix.lower() in tables.SUFFIXES:
        dataset = _from_table(source, columns)
    else:
        raise TilegateError(f"{source} is neither a folder nor a CSV file. Give class folders or a table.")
    dataset = replace(dataset, labels=_commonest_spellings(dataset.labels))
    if len(dataset.classes) > MAX_CLASSES:
        raise TilegateError(
            f"{source} has {len(dataset.classes)} classes, and the limit is {MAX_CLASSES}. "
            "A label should name a grade or a kind of defect, not one tile."
        )
    if dataset.table is None:
        dataset = replace(dataset, camera=_camera(source if source.is_dir() else source.parent))
    return dataset


def join_datasets(first: Dataset, *more: Dataset) -> Dataset:
    """Several sets of pictures as one. A group's name counts across them."""
    if not more:
        return first
    parts = (first, *more)
    if tabular := [part.source for part in parts if part.table is not None]:
        raise TilegateError(
            f"{tabular[0]} is a table of features, and only pictures can be joined. Give one table."
        )
    groups = [group for part in parts for group in part.groups or [""] * len(part.names)]
    return Dataset(
        first.source,
        [name for part in parts for name in part.names],
        _commonest_spellings([label for part in parts for label in part.labels]),
        groups if any(groups) else None,
        camera=_one_camera({part.source: as_record(part.camera) for part in parts if part.camera}),
        unlabelled=sum(part.unlabelled for part in parts),
        marks={name: marks for part in parts for name, marks in part.marks.items()},
    )


def find_pass_classes(classes: Sequence[str], asked: Sequence[str]) -> list[str]:
    spelt = {spelling_key(name): name for name in classes}
    if not asked and GOOD not in spelt:
        raise TilegateError(
            f"No class is named good, so say which ones pass with --pass. The classes are: {', '.join(classes)}."
        )
    for name in asked:
        if spelling_key(name) not in spelt:
            raise TilegateError(
                f"--pass {name}: there is no such class. The classes are: {', '.join(classes)}."
            )
    return sorted({spelt[spelling_key(name)] for name in asked or [GOOD]})


def as_text(words: str) -> str:
    """With each byte of a path that is not UTF-8 spelt out, as \\xea, so that a model or a page can hold it."""
    return words.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _commonest_spellings(labels: list[str]) -> list[str]:
    spellings = Counter(label.strip() for label in labels)
    commonest: dict[str, str] = {}
    for spelling, _ in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        commonest.setdefault(spelling_key(spelling), spelling)
    chosen = {spelling: commonest[spelling_key(spelling)] for spelling in spellings}
    return [chosen[label.strip()] for label in labels]


def _from_table(path: Path, columns: Sequence[str] | None) -> Dataset:
    table = tables.read_table(path, ["label", *(columns or [])])
    labels = table.texts("label")
    groups = (
        [spelling_key(group) for group in table.texts("group", required=False)] if table.has("group") else []
    )
    notes = []
    if columns is None:
        columns = [name for name in table.header if spelling_key(name) not in NOT_FEATURES]
        # Beside a list of pictures, other columns are notes. With no such pictures, they are the features.
        if table.has("file") and (not columns or tables.lists_pictures(table)):
            files = [str(file) for file in tables.listed_files(table)]
            masks = (
                tables.optional_files(table, "mask")
                if table.has("mask")
                else [_mask_of(Path(file), path.parent) for file in files]
            )
            marks = _masks_as_marks(files, masks)
            return Dataset(path, files, labels, groups if any(groups) else None, marks=marks)
        notes = [name for name in columns if table.is_notes(name)]
        columns = [name for name in columns if name not in notes]
    if not columns:
        raise TilegateError(
            f"{path} has no column but the label. Add a `file` column, or columns of numbers."
        )
    names = [f"{path}:{line}" for line in table.lines]
    return Dataset(
        path,
        names,
        labels,
        groups if any(groups) else None,
        list(columns),
        table.numbers(columns),
        notes=notes,
    )


def _mask_of(picture: Path, root: Path) -> Path | None:
    """In the layouts whose masks are not taken for tiles: `masks/`, MVTec's and the Magnetic Tile set's."""
    folder, stem = picture.parent, picture.stem
    likely = [picture.with_suffix(".png")] if folder.name == "Imgs" and picture.suffix == ".jpg" else []
    for masks in MASK_FOLDERS:
        homes = (folder.parent.parent / masks / folder.name, folder.parent / masks / folder.name)
        likely += [
            home / f"{name}.png"
            for home in homes
            if home.is_relative_to(root)
            for name in (stem, f"{stem}_mask")
        ]
    return next((path for path in likely if path.is_file()), None)


def _masks_as_marks(files: list[str], masks: list[Path | None]) -> dict[str, tuple[Mark, ...]]:
    return {file: (Mark(mask=str(mask)),) for file, mask in zip(files, masks, strict=True) if mask}


def _from_marks(root: Path, marks: dict[str, tuple[Mark, ...]]) -> Dataset:
    """A picture's label is its commonest kind of mark."""
    labels = [mode(mark.kind for mark in each) if each else GOOD for each in marks.values()]
    return Dataset(root, list(marks), labels, marks={name: each for name, each in marks.items() if each})


def _from_folders(root: Path) -> Dataset:
    pictures = find_pictures(root)
    if not pictures:
        raise TilegateError(
            f"There are no pictures in {root}. Make a folder for each class in it, such as good/ and crack/."
        )
    present = set(pictures)
    products = list(root.glob("*/ground_truth"))
    if len(products) > 1:
        raise TilegateError(
            f"{root} holds {len(products)} products. Train a model for each, such as {products[0].parent}."
        )
    files, labels = [], []
    for picture in pictures:
        folders = picture.relative_to(root).parts[:-1]
        if any(folder.lower() in MASK_FOLDERS for folder in folders):
            continue
        # MVTec's layout, and others that split before they classify: the class follows the split.
        splits = [depth for depth, folder in enumerate(folders[:-1]) if folder.lower() in SPLIT_FOLDERS]
        folders = folders[splits[-1] + 1 :] if splits and (splits[0] == 0 or products) else folders
        if len(folders) > 1 and folders[1] == "Imgs" and re.match("MT_.", folders[0]):
            # The Magnetic Tile set as published: each photo has its mask beside it.
            if picture.suffix == ".png" and picture.with_suffix(".jpg") in present:
                continue
            folders = ("good" if folders[0] == "MT_Free" else folders[0][3:],)
        if folders:
            if (shown := as_text(folders[0])) != folders[0]:
                raise TilegateError(
                    f"The class folder {shown} in {as_text(str(root))} has a name that is not UTF-8. Rename it."
                )
            files.append(str(picture))
            # `deploy pull` writes a character that no folder name can hold as %2F and the like.
            labels.append(unquote(folders[0]))
    if not files:
        raise TilegateError(
            f"The pictures in {root} are in no class folder. Sort them into folders such as good/ and crack/."
        )
    marks = _masks_as_marks(files, [_mask_of(Path(file), root) for file in files])
    return Dataset(
        root, files, labels, unlabelled=sum(picture.parent == root for picture in pictures), marks=marks
    )


def _camera(folder: Path) -> dict[str, Any] | None:
    """The settings that `tilegate capture` left beside the pictures, or in their class folders."""
    folders = [folder, *sorted(path.parent for path in folder.glob(f"*/{FILE_NAME}"))]
    return _one_camera({each: record for each in folders if (record := read_record(each))})


def _one_camera(records: dict[Path, CameraRecord]) -> dict[str, Any] | None:
    if not records:
        return None
    first, *others = records
    for other in others:
        if changes := differences(records[first], records[other]):
            raise TilegateError(
                f"{other} has other camera settings than {first}: {'; '.join(changes)}. Train on one set-up's pictures."
            )
    return msgspec.to_builtins(records[first])
