"""Finds the photos that show one tile, so that they stay in one fold."""

from collections.abc import Hashable, Sequence

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from edge.features import kernels

SIDE = 24
SAME_TILE = 0.8
"""The correlation of two fingerprints from which they count as one tile."""
MOST_PHOTOS = 40
"""More look-alikes than this share a printed face or the lamp's pattern, not a tile."""


def fingerprint(tile: np.ndarray) -> np.ndarray:
    """A thumbnail without what exposure, smooth light and marks along the belt put in it."""
    small = cv2.resize(kernels.grey(tile).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    detail = np.log(small + 4)
    detail -= cv2.GaussianBlur(detail, (0, 0), 2)
    return detail - detail.mean(axis=0)


def find_repeats(fingerprints: np.ndarray) -> np.ndarray:
    """A group number for each fingerprint."""
    groups = _look_alikes(fingerprints)
    for crowd in np.flatnonzero(np.bincount(groups) > MOST_PHOTOS):
        members = np.flatnonzero(groups == crowd)
        groups[members] = groups.max() + 1 + _look_alikes(_without_shared_pattern(fingerprints[members]))
    return np.unique(groups, return_inverse=True)[1]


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


def _look_alikes(fingerprints: np.ndarray) -> np.ndarray:
    def unit(prints: np.ndarray) -> np.ndarray:
        flat = prints.reshape(len(prints), -1)
        return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6)

    upright = unit(fingerprints)
    # A tile put on the belt again may lie the other way round.
    same = (upright @ upright.T > SAME_TILE) | (upright @ upright[:, ::-1].T > SAME_TILE)
    return connected_components(sparse.csr_array(same), directed=False)[1]


def _without_shared_pattern(fingerprints: np.ndarray) -> np.ndarray:
    """Less the few patterns that explain most of a crowd, such as its print and small shifts of it."""
    flat = fingerprints.reshape(len(fingerprints), -1)
    patterns = np.linalg.svd(flat, full_matrices=False)[2][: min(8, len(flat) // 10)]
    return (flat - flat @ patterns.T @ patterns).reshape(fingerprints.shape)
