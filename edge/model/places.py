"""The places on a tile where a model's learnt maps see a defect."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.features.catalogue import LOOKS
from edge.features.learnt import CELL, window
from edge.features.plan import Plan
from edge.model.model import Model

_NEAR = np.ones((3, 3), np.uint8)


class Place(NamedTuple):
    box: tuple[int, int, int, int]
    """x, y, width and height in the tile's pixels."""
    peak: tuple[int, int]
    """x and y of its likeliest point."""
    strength: float
    """Log odds, above what half of the good tiles reach."""
    kind: str
    """Empty if the map tells no kinds apart."""


def find_places(model: Model, tile: np.ndarray) -> list[Place]:
    """The surest first. What several maps see in one place counts once."""
    maps = model.manifest.maps or ()
    if not maps:
        return []
    seen = Plan([each.name for each in maps], networks=model.maps)(tile)
    halvings = [LOOKS[each.name].halvings for each in maps]
    cell = CELL << min(halvings)
    rows, columns = (-(-side // cell) for side in tile.shape[:2])
    found = [
        _enlarged(each, 2 ** (count - min(halvings)), rows, columns)
        for each, count in zip(seen, halvings, strict=True)
    ]
    strengths = np.array([cells[..., 0] - each.marks_from for each, cells in zip(maps, found, strict=True)])
    strength = strengths.max(axis=0)
    count, regions = cv2.connectedComponents(cv2.dilate((strength > 0).astype(np.uint8), _NEAR))
    # A sure defect holds many cells at the int8 limit, and its peak is the middle one.
    central = cv2.GaussianBlur(np.maximum(strength, 0), (5, 5), 1)
    places = []
    for region in range(1, count):
        inside = (regions == region) & (strength > 0)
        row, column = np.unravel_index(np.where(inside, central, -np.inf).argmax(), inside.shape)
        surest = int(strengths[:, row, column].argmax())
        kinds = maps[surest].kinds
        x, y, width, height = (cell * number for number in cv2.boundingRect(inside.astype(np.uint8)))
        box = x, y, min(width, tile.shape[1] - x), min(height, tile.shape[0] - y)
        peak = (
            min(int(column) * cell + cell // 2, x + box[2] - 1),
            min(int(row) * cell + cell // 2, y + box[3] - 1),
        )
        core = inside & (strength >= strength[inside].max() - 1)
        kind = kinds[_most_decided(found[surest][core, 1:])] if kinds else ""
        places.append(Place(box, peak, float(strength[row, column]), kind))
    return sorted(places, key=lambda place: -place.strength)


def _most_decided(logits: np.ndarray) -> int:
    """The kind of the cell that is surest of one. Cells beside a defect light up too, but only guess its kind."""
    return int((logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).max(axis=0).argmax())


def _enlarged(found: np.ndarray, times: int, rows: int, columns: int) -> np.ndarray:
    larger = window(found.repeat(times, axis=0).repeat(times, axis=1), 0, 0, rows, columns)
    return larger.reshape(rows, columns, -1)
