"""Why a tile got its verdict: the deciding features, and the place that set them off."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.features.catalogue import FEATURES
from edge.features.heat import heat_map
from edge.files.pictures import as_pixels
from edge.model.model import Model
from edge.model.places import find_places

MOST_MAPS = 3


class Reason(NamedTuple):
    name: str
    words: str
    value: float
    low: float
    high: float
    """Nine in ten good tiles lie between `low` and `high`."""
    push: float
    """How much the value raises the log odds of a reject, against a good tile's."""
    unknown: bool
    """The value lies far outside all that the model was trained on."""


class Explanation(NamedTuple):
    features: list[Reason]
    """The most deciding first."""
    place: tuple[int, int, int, int] | None
    """x, y, width and height in the tile's pixels. None when the tile as a whole is at fault."""
    heat: np.ndarray | None
    """uint8, at the tile's size."""


def explain(model: Model, tile: np.ndarray | None, values: Sequence[float]) -> Explanation:
    """`values` are a verdict's features. Without the tile's picture there is no place."""
    reasons = _reasons(model, values) if len(values) else []
    if tile is None or not reasons or model.manifest.kind != "pictures":
        return Explanation(reasons, None, None)
    leading = [r for r in reasons[:MOST_MAPS] if r.unknown or r.push > 0.3 * reasons[0].push > 0]
    # A peak far beyond the good tiles' marks the spot best, whether or not the network relies on it.
    telling = [r for r in reasons if FEATURES[r.name].peak and r.value > r.high + 2 * (r.high - r.low) + 0.1]
    local = [r.name for r in telling[:MOST_MAPS] or leading if FEATURES[r.name].local]
    if not local:
        return Explanation(reasons, None, None)
    tile = as_pixels(tile)
    learnt = [r.name for r in leading if FEATURES[r.name].map in model.maps]
    places = find_places(model, tile) if learnt else []
    local = learnt if places else local
    heats = [heat_map(name, tile, model.manifest.references.get(name), model.maps) for name in local]
    # Where the first map peaks, unless the others agree on another of its bright spots.
    heat = sum(heat / (1 + rank) for rank, heat in enumerate(heats))
    heat = cv2.normalize(heat, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return Explanation(reasons, places[0].box if places else _box(heat), heat)


def _reasons(model: Model, values: Sequence[float]) -> list[Reason]:
    manifest = model.manifest
    row, low, high = np.array(values, np.float32), np.array(manifest.usual.low), np.array(manifest.usual.high)
    good = ((low + high) / 2).astype(np.float32)
    verdict = model.decide(row)
    familiar = manifest.familiar_reject if verdict.score >= manifest.threshold else manifest.familiar_pass
    this, usual = model.log_odds(row), model.log_odds(good)
    reasons = []
    for index, name in enumerate(manifest.features):
        only = np.arange(len(row)) == index
        # The mean of taking the value from this tile and of giving it to a good one. Either alone
        # reads zero when the network is at its limit.
        push = (
            this
            - model.log_odds(np.where(only, good, row))
            + model.log_odds(np.where(only, row, good))
            - usual
        ) / 2
        unknown = not familiar.low[index] <= row[index] <= familiar.high[index]
        reasons.append(
            Reason(
                name,
                model.describe(name),
                float(row[index]),
                float(low[index]),
                float(high[index]),
                push,
                unknown,
            )
        )
    return sorted(
        reasons,
        key=lambda r: (not r.unknown, -r.push, -abs(2 * r.value - r.low - r.high) / (r.high - r.low + 0.1)),
    )


def _box(heat: np.ndarray) -> tuple[int, int, int, int] | None:
    if not heat.any():
        return None
    margin = max(3, min(heat.shape) // 40)
    hot = cv2.dilate((heat >= 150).astype(np.uint8), np.ones((2 * margin + 1, 2 * margin + 1), np.uint8))
    _, regions, boxes, _ = cv2.connectedComponentsWithStats(hot)
    x, y, width, height = boxes[regions.flat[heat.argmax()]][:4].tolist()
    return None if width * height > 0.7 * heat.size else (x, y, width, height)
