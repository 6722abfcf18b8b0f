"""How a model remembers the tiles that it learnt from, so that no test takes them for new."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from edge.model.manifest import Manifest

KEPT_BYTES = 5
TELLING = 0.9
"""Rows are remembered only if the selected columns tell so many of them apart."""


def pack(digests: Iterable[bytes]) -> bytes:
    return b"".join(sorted({digest[:KEPT_BYTES] for digest in digests}))


def digest_of_row(values: Sequence[float] | np.ndarray) -> bytes:
    return hashlib.sha1(np.asarray(values, "<f4").tobytes(), usedforsecurity=False).digest()


def of_rows(table: np.ndarray) -> bytes | msgspec.UnsetType:
    packed = pack(map(digest_of_row, table))
    return packed if len(packed) >= TELLING * KEPT_BYTES * len(table) else msgspec.UNSET


def learnt(
    manifest: Manifest, digests: Sequence[bytes], features: Sequence[Sequence[float]]
) -> np.ndarray | None:
    """Which of these it learnt from. None if it cannot tell.

    A model that remembers none still knows its golden tiles. Where one of those is present, any tile may be known.
    """
    if packed := manifest.learnt_from:
        known = {packed[start : start + KEPT_BYTES] for start in range(0, len(packed), KEPT_BYTES)}
        return np.array([digest[:KEPT_BYTES] in known for digest in digests])
    rows = np.array([row for row in features if row]).reshape(-1, len(manifest.features))
    if manifest.kind == "pictures" and any(
        np.isclose(rows, each.values, atol=1e-4).all(1).any() for each in manifest.golden
    ):
        return np.ones(len(digests), bool)
    return None
