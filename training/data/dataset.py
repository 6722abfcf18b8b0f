"""Reads labelled tiles: a folder of pictures, a `labels.csv`, or a table of features."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from edge.camera.record import FILE_NAME, CameraRecord, as_record, differences, read_record
from edge.files import tables
from edge.files.layout import sounds_good
from edge.files.tables import spelling_key
from edge.model.manifest import Kind
from edge.terms.errors import TilegateError
from edge.vision.framing import Framing
from training.data.edits import AS_TAKEN, Edit
from training.data.folders import GOOD, find_labels, find_marks
from training.data.marks import Mark

NOT_FEATURES = ("", "label", "group", "fold", "file", "id")
MAX_CLASSES = 50
_GRADE = re.compile(r"\w{1,2}|.*(grade|class|choice|quality|first|second|third|premium|standard|\d).*", re.I)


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
    """Pictures that neither a folder nor marks give a class."""
    notes: list[str] = field(default_factory=list)
    """A table's columns of text."""
    marks: dict[str, tuple[Mark, ...]] = field(default_factory=dict)
    """By name, for the pictures whose defects are marked."""
    edits: list[Edit] = field(default_factory=list)
    """For each row; empty if all are as they were taken. An edited row comes after its photo's, and shares its name."""
    framing: Framing | None = None
    remarks: list[str] = field(default_factory=list)
    """What was found beside the pictures, in words."""

    @property
    def kind(self) -> Kind:
        return "pictures" if self.table is None else "table"

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))

    @property
    def in_words(self) -> str:
        counts = ", ".join(f"{count} {label}" for label, count in Counter(self.labels).most_common())
        what = "pictures" if self.table is None else f"rows of {len(self.columns)} features"
        unused = [f"{self.unlabelled} have no class, and are left out."] if self.unlabelled else []
        return " ".join(
            [f"Found {len(self.names)} {what} in {self.source}: {counts}.", *self.remarks, *unused]
        )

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


def read_dataset(source: Path, columns: Sequence[str] | None = None, passing: Sequence[str] = ()) -> Dataset:
    """`columns` names the features to take from a table; by default they are all but `NOT_FEATURES`.

    Classes that the user says are `passing` help to tell a folder of a class from one around the classes.
    """
    if not source.exists():
        raise TilegateError(f"There is no file or folder {source}. Check the path.")
    if source.is_dir():
        listing = next((path for path in sorted(source.iterdir()) if path.name.lower() == "labels.csv"), None)
        dataset = _from_table(listing, columns) if listing else _from_folder(source, passing)
    elif source.suffix.lower() in tables.SUFFIXES:
        dataset = _from_table(source, columns)
    else:
        raise TilegateError(f"{source} is neither a folder nor a CSV file. Give class folders or a table.")
    dataset = _spelt_alike(dataset)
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
    joined = Dataset(
        first.source,
        [name for part in parts for name in part.names],
        [label for part in parts for label in part.labels],
        groups if any(groups) else None,
        camera=_one_camera({part.source: as_record(part.camera) for part in parts if part.camera}),
        unlabelled=sum(part.unlabelled for part in parts),
        marks={name: marks for part in parts for name, marks in part.marks.items()},
    )
    return _spelt_alike(joined)


def find_pass_classes(classes: Sequence[str], asked: Sequence[str]) -> list[str]:
    spelt = {spelling_key(name): name for name in classes}
    if not asked and GOOD not in spelt:
        # It never suggests passing what may be a defect.
        if likely := list(filter(sounds_good, classes)):
            remedy = f"If {likely[0]} holds the good tiles, give --pass {shlex.quote(likely[0])}"
        elif all(map(_GRADE.fullmatch, classes)):
            remedy = "If these are grades, say which ones pass with --pass"
        else:
            remedy = "Add good tiles as the class good, or rename their class to that, or mark every defect"
        raise TilegateError(f"No class is named good. The classes are: {', '.join(classes)}. {remedy}.")
    for name in asked:
        if spelling_key(name) not in spelt:
            raise TilegateError(
                f"--pass {name}: there is no such class. The classes are: {', '.join(classes)}."
            )
    return sorted({spelt[spelling_key(name)] for name in asked or [GOOD]})


def _spelt_alike(dataset: Dataset) -> Dataset:
    """Labels and kinds of mark that differ only in case or the like become one."""
    kinds = [mark.kind for marks in dataset.marks.values() for mark in marks]
    spelt = iter(_commonest_spellings(dataset.labels + kinds))
    labels = list(islice(spelt, len(dataset.labels)))
    marks = {
        name: tuple(mark._replace(kind=next(spelt)) for mark in each) for name, each in dataset.marks.items()
    }
    return replace(dataset, labels=labels, marks=marks)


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
            files = tables.listed_files(table)
            marks, remarks = _listed_marks(table, files)
            names = list(map(str, files))
            return Dataset(path, names, labels, groups if any(groups) else None, marks=marks, remarks=remarks)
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


def _listed_marks(table: tables.Table, files: list[Path]) -> tuple[dict[str, tuple[Mark, ...]], list[str]]:
    if table.has("mask"):
        masks = zip(files, tables.optional_files(table, "mask"), strict=True)
        marks = _of_defects({file: (Mark(mask=str(mask)),) for file, mask in masks if mask})
        return marks, [f"{len(marks)} have a mask."]
    if table.path.name.lower() != "labels.csv":
        return {}, []  # Its folder may hold anything.
    marked = find_marks(table.path.parent)
    return _of_defects({file: marked.marks.get(file, ()) for file in files}), marked.remarks


def _from_folder(root: Path, passing: Sequence[str]) -> Dataset:
    marked = find_marks(root)
    labels = find_labels(root, marked, passing)
    return Dataset(
        root,
        list(map(str, labels)),
        list(labels.values()),
        unlabelled=len(marked.photos) - len(labels),
        marks=_of_defects({photo: marked.marks.get(photo, ()) for photo in labels}),
        remarks=marked.remarks,
    )


def _of_defects(marks: Mapping[Path, tuple[Mark, ...]]) -> dict[str, tuple[Mark, ...]]:
    """Some exports put a box around each good tile."""
    kept = {
        str(photo): tuple(mark for mark in each if not sounds_good(mark.kind))
        for photo, each in marks.items()
    }
    return {name: each for name, each in kept.items() if each}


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
