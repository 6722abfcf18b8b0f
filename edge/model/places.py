"""The places on a tile where a model's learnt maps see a defect."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from edge.features.catalogue import LOOKS
from edge.features.learnt import CELL, window
from edge.model.manifest import Manifest
from edge.vision.tracing import Trace

WHOLE_TILE, SCATTERED, ALL_OVER = 0.7, 0.25, 0.9
"""A map points at no place if the first share of it is lit, or the second in nearly all rows and columns."""
_NEAR = np.ones((3, 3), np.uint8)


class Place(NamedTuple):
    cells: Trace
    """In the tile's pixels."""
    strength: float
    """Log odds, above what good tiles reach."""
    kind: str
    """Empty if the map tells no kinds apart."""


def find_places(
    manifest: Manifest, seen: Mapping[str, np.ndarray], shape: tuple[int, ...], label: str
) -> list[Place]:
    """The surest first, from what each map gave on a reject of that `shape` and `label`. What several see counts once."""
    lit = [
        (each, found)
        for each in manifest.maps or ()
        if label not in each.all_over and _has_places((found := seen[each.name])[..., 0] > each.marks_from)
    ]
    if not lit:
        return []
    halvings = [LOOKS[each.name].halvings for each, _ in lit]
    cell, times = CELL << min(halvings), [2 ** (count - min(halvings)) for count in halvings]
    rows, columns = (-(-side // cell) for side in shape[:2])
    strengths = [
        _enlarged(found[..., 0] - each.marks_from, factor, rows, columns)
        for (each, found), factor in zip(lit, times, strict=True)
    ]
    strength = np.maximum.reduce(strengths)
    on = (strength > 0).view(np.uint8)
    _, regions, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(on, _NEAR))
    places, strongest = [], strength.max()
    for region, (x, y, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        part = np.s_[y : y + height, x : x + width]
        inside = (regions[part] == region).view(np.uint8) & on[part]
        peaks = [cv2.minMaxLoc(each[part], inside)[1] for each in strengths]
        surest = peaks.index(peak := max(peaks))
        (learnt, found), kind = lit[surest], ""
        sure = any(own > each.sure_from - each.marks_from for own, (each, _) in zip(peaks, lit, strict=True))
        if not sure and (peak < strongest or label not in learnt.sees):
            continue
        if learnt.kinds:
            down, across = np.nonzero(inside.view(bool) & (strengths[surest][part] >= peak - 1))
            down, across = (down + y) // times[surest], (across + x) // times[surest]
            logits = found[np.minimum(down, len(found) - 1), np.minimum(across, found.shape[1] - 1), 1:]
            kind = learnt.kinds[_most_decided(logits)]
            if kind in learnt.all_over:
                continue
        pixels = cv2.resize(inside, None, fx=cell, fy=cell, interpolation=cv2.INTER_NEAREST)
        cells = Trace.of(pixels[: shape[0] - y * cell, : shape[1] - x * cell], x * cell, y * cell)
        places.append((peak, float(cv2.sumElems(strength[part] * inside)[0]), Place(cells, peak, kind)))
    # A sure defect holds cells at the int8 limit, and then the larger comes first.
    return [place for *_, place in sorted(places, key=lambda each: each[:2], reverse=True)]


def lit_all_over(lit: np.ndarray) -> bool:
    share = np.count_nonzero(lit) / lit.size
    return bool(
        share > WHOLE_TILE or (share > SCATTERED and min(lit.any(0).mean(), lit.any(1).mean()) > ALL_OVER)
    )


def _has_places(lit: np.ndarray) -> bool:
    return bool(lit.any()) and not lit_all_over(lit)


def _most_decided(logits: np.ndarray) -> int:
    """The kind of the cell that is surest of one. Cells beside a defect light up too, but only guess its kind."""
    return int((logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).max(axis=0).argmax())


def _enlarged(odds: np.ndarray, times: int, rows: int, columns: int) -> np.ndarray:
    larger = (
        cv2.resize(odds, None, fx=times, fy=times, interpolation=cv2.INTER_NEAREST) if times > 1 else odds
    )
    return window(larger, 0, 0, rows, columns)
