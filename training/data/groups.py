"""Which rows show one physical tile: they stay in one fold, and count once in an interval."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from training.data import repeats
from training.data.dataset import Dataset
from training.data.repeats import Fingerprint, Likeness

MOST_SOUGHT = 4000
"""Repeats are sought among the first so many photos, since the search grows with their square."""
_EXPORTED = re.compile(r"^(.+)\.rf\.[0-9a-zA-Z]+\.")
"""Roboflow names every altered copy of a picture so."""


def find_groups(
    dataset: Dataset, good: np.ndarray, digests: Sequence[bytes] = (), prints: Sequence[Fingerprint] = ()
) -> Likeness:
    """For each row. Pictures come with a digest each, and with fingerprints up to `MOST_SOUGHT`."""
    if dataset.table is not None:
        groups = _join(dataset.groups, [row.tobytes() for row in dataset.table])
        return Likeness(groups, None, np.zeros(len(groups), bool))
    # Photos come first, and each edited row shares the name of its photo.
    count = int(dataset.photos.sum())
    place = {name: row for row, name in enumerate(dataset.names[:count])}
    photo_of = np.array([place[name] for name in dataset.names])
    sought = min(count, MOST_SOUGHT)
    found, rest = repeats.compare(prints[:sought], good[:sought]), (0, count - sought)
    alike = found.groups.tolist() + [""] * (count - sought)
    copied = repeats.copies(prints[:sought]).tolist() + [""] * (count - sought)
    exported = ["".join(_EXPORTED.findall(Path(name).name)) for name in dataset.names[:count]]
    return Likeness(
        _join(dataset.groups and dataset.groups[:count], alike, digests[:count], copied, exported)[photo_of],
        None if found.faces is None else np.pad(found.faces, rest, constant_values=-1)[photo_of],
        np.pad(found.turned, rest)[photo_of],
    )


def _join(given: Sequence[str] | None, alike: Sequence[Hashable], *more: Sequence[Hashable]) -> np.ndarray:
    """The user's groups are trusted. A row without one joins its look-alikes, grouped or not."""
    given = given or [""] * len(alike)
    loose = {found for found, group in zip(alike, given, strict=True) if not group}
    return repeats.join_groups(given, [found if found in loose else "" for found in alike], *more)
