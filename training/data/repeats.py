"""Tells photos of one tile, which must stay in one fold, from tiles that share a printed face."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from edge.features import kernels

SIDE = 24
LOOK_ALIKE = 0.8
"""The correlation of two thumbnails from which they look alike."""
GRAIN_SIDE = 96
SAME_GRAIN = 0.3
MOST_PHOTOS = 40
"""More look-alikes than this share a face or the lamp's pattern, whatever their grain."""
LEAST_OF_A_FACE = 4
MOST_FACES = 32
FACES_COVER = 0.8


class Fingerprint(NamedTuple):
    thumbnail: np.ndarray
    """Without what exposure, smooth light and marks along the belt put in it."""
    grain: np.ndarray
    """The middle of the tile, pixel for pixel."""


class Likeness(NamedTuple):
    groups: np.ndarray
    """For each picture, the number of its physical tile."""
    faces: np.ndarray | None
    """For each picture, the number of its face or -1. None if the product has no repeating faces."""
    turned: np.ndarray
    """Whether it lies the other way round from the first picture of its face."""


def fingerprint(tile: np.ndarray) -> Fingerprint:
    grey = kernels.grey(tile)
    detail = np.log(cv2.resize(grey.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA) + 4)
    detail -= cv2.GaussianBlur(detail, (0, 0), 2)
    detail -= detail.mean(axis=0)
    # Held in, or two plain tiles with a chip at the same corner would look alike.
    limit = 4 * np.median(np.abs(detail))
    middle = (grey.shape[1] // 2, grey.shape[0] // 2)
    return Fingerprint(
        np.clip(detail, -limit, limit), cv2.getRectSubPix(grey, (GRAIN_SIDE, GRAIN_SIDE), middle)
    )


def compare(prints: Sequence[Fingerprint], good: np.ndarray) -> Likeness:
    thumbnails = _unit(np.array([each.thumbnail.ravel() for each in prints]))
    alike = _look_alikes(thumbnails)
    first = thumbnails[np.unique(alike, return_index=True)[1]][alike]
    turned = np.sum(thumbnails[:, ::-1] * first, axis=1) > np.sum(thumbnails * first, axis=1)
    thumbnails[turned] = thumbnails[turned, ::-1]

    sizes = np.bincount(alike[good], minlength=alike.max() + 1)
    sets = np.flatnonzero(sizes >= LEAST_OF_A_FACE)
    faces = []
    if len(sets) <= MOST_FACES:
        for number in sets:
            members = np.flatnonzero((alike == number) & good)
            if len(members) > MOST_PHOTOS or not _one_tile([prints[row].grain for row in members[:6]]):
                faces.append(number)
    if sizes[faces].sum() < FACES_COVER * good.sum():
        faces = []

    groups = alike.copy()
    for crowd in {*faces, *np.flatnonzero(np.bincount(alike) > MOST_PHOTOS)}:
        members = np.flatnonzero(alike == crowd)
        groups[members] = groups.max() + 1 + _look_alikes(_unit(_without_shared_pattern(thumbnails[members])))
    numbers = np.full(len(sizes), -1)
    numbers[faces] = range(len(faces))
    return Likeness(np.unique(groups, return_inverse=True)[1], numbers[alike] if faces else None, turned)


def copies(prints: Sequence[Fingerprint]) -> np.ndarray:
    """For each picture, a number that it shares with its mirrored and quarter-turned copies."""
    thumbnails = np.array([each.thumbnail - each.thumbnail.mean(axis=1, keepdims=True) for each in prints])
    upright, links = _unit(thumbnails.reshape(len(prints), -1)), [(row, row) for row in range(len(prints))]
    for change in _CHANGES:
        alike = _unit(np.array([change(each).ravel() for each in thumbnails])) @ upright.T
        np.fill_diagonal(alike, 0)
        # A symmetric print looks alike too. Only a copy has the same grain.
        for row, other in enumerate(alike.argmax(axis=1).tolist()):
            if alike[row, other] > LOOK_ALIKE and _one_tile([prints[other].grain, change(prints[row].grain)]):
                links.append((row, other))
    return connected_components(sparse.coo_array((np.ones(len(links)), np.array(links).T)))[1]


_CHANGES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    np.fliplr,
    np.flipud,
    np.transpose,
    np.rot90,
    lambda picture: picture[::-1, ::-1].T,
)
"""With a half turn, and each taken both ways, these are all that a square has."""


def join_groups(*keys: Sequence[Hashable]) -> np.ndarray:
    """Group numbers for rows that are joined by sharing any one key. An empty key joins nothing."""
    rows = len(keys[0])
    first: dict[Hashable, int] = {}
    links = [
        (row, first.setdefault((kind, key), row) if key != "" else row)
        for kind, column in enumerate(keys)
        for row, key in enumerate(column)
    ]
    return connected_components(sparse.coo_array((np.ones(len(links)), np.array(links).T), (rows, rows)))[1]


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)


def _look_alikes(thumbnails: np.ndarray) -> np.ndarray:
    # A tile put on the belt again may lie the other way round.
    alike = np.maximum(thumbnails @ thumbnails.T, thumbnails @ thumbnails[:, ::-1].T) > LOOK_ALIKE
    return connected_components(sparse.csr_array(alike), directed=False)[1]


def _without_shared_pattern(thumbnails: np.ndarray) -> np.ndarray:
    """Less the few patterns that explain most of a crowd: its print, and small shifts of it."""
    patterns = np.linalg.svd(thumbnails, full_matrices=False)[2][: min(8, 1 + len(thumbnails) // 8)]
    return thumbnails - thumbnails @ patterns.T @ patterns


def _one_tile(grains: Sequence[np.ndarray]) -> bool:
    """A print repeats in its veins. Only one and the same tile repeats between them too."""
    first, *others = (
        grain - cv2.GaussianBlur(grain, (0, 0), 2)
        for grain in (each.astype(np.float32, order="C") for each in grains)
    )
    core = first[16:-16, 16:-16]
    agreements = [max(_agreement(core, other), _agreement(core, other[::-1, ::-1])) for other in others]
    return bool(np.median(agreements) > SAME_GRAIN)


def _agreement(core: np.ndarray, other: np.ndarray) -> float:
    """The correlation over their calmest fifth, once they are aligned."""
    left, top = cv2.minMaxLoc(cv2.matchTemplate(other, core, cv2.TM_CCORR))[3]
    other = other[top : top + len(core), left : left + len(core)]
    energy = cv2.blur(core**2 + other**2, (7, 7))
    calm = energy <= np.quantile(energy, 0.2)
    return float(np.prod(_unit(np.array([core[calm], other[calm]])), axis=0).sum())
