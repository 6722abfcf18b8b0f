"""The report's pictures: each feature's map on a real tile, and the worst mistakes."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.features.catalogue import FEATURES
from edge.features.heat import heat_map
from edge.model.explain import explain
from edge.model.model import Model
from training.data.dataset import Source
from training.data.extract import read_tile
from training.judging.evaluation import Evaluation

SIDE = 220
MISTAKES = 8
EXAMPLE_POOL = 40
"""Each feature is shown on whichever of so many tiles sets it off most."""


class FeatureCard(NamedTuple):
    name: str
    words: str
    label: str = ""
    tile: bytes = b""
    map: bytes = b""


class Mistake(NamedTuple):
    name: str
    label: str
    guess: str
    score: float
    picture: bytes


def feature_cards(model: Model, evaluation: Evaluation) -> list[FeatureCard]:
    manifest, dataset = model.manifest, evaluation.dataset
    names = manifest.features[: manifest.inputs]
    if dataset.table is not None:
        return [FeatureCard(name, name) for name in names]
    tile_of = lru_cache(4)(lambda row: read_tile(*dataset.sources[row]).tile)
    judged = ((row, model.judge(tile_of(row)).features) for row in dataset.sample(EXAMPLE_POOL, 0))
    values = {row: features for row, features in judged if features}
    cards = []
    for index, name in enumerate(names if values else ()):
        row = max(values, key=lambda row: values[row][index])
        tile = tile_of(row)
        shown = heat_map(name, tile, manifest.references.get(name)) if FEATURES[name].local else None
        cards.append(
            FeatureCard(name, model.describe(name), dataset.labels[row], _jpeg(_small(tile)), _heat(shown))
        )
    return cards


def worst_mistakes(model: Model, evaluation: Evaluation, escapes: bool) -> list[Mistake]:
    """One photo for each tile, the most confidently wrong first."""
    judged, dataset = evaluation.judged, evaluation.dataset
    wrong = np.flatnonzero((evaluation.bad == escapes) & (judged.rejected != escapes))
    wrong = wrong[np.argsort(judged.scores[wrong] * (1 if escapes else -1), kind="stable")]
    firsts = np.sort(np.unique(evaluation.groups[wrong], return_index=True)[1])
    sources = dataset.sources
    return [
        Mistake(
            dataset.names[row],
            dataset.labels[row],
            evaluation.classes[judged.guesses[row]],
            float(judged.scores[row]),
            b"" if dataset.table is not None else _boxed(model, sources[row], not escapes),
        )
        for row in wrong[firsts][:MISTAKES]
    ]


def _boxed(model: Model, source: Source, with_place: bool) -> bytes:
    tile = read_tile(*source).tile
    small = _small(tile)
    if with_place and (place := explain(model, tile, model.judge(tile).features).place):
        small = small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
        cv2.rectangle(small, [round(number * len(small) / len(tile)) for number in place], (40, 40, 230), 2)
    return _jpeg(small)


def _small(picture: np.ndarray) -> np.ndarray:
    scale = SIDE / max(picture.shape[:2])
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _heat(heat: np.ndarray | None) -> bytes:
    if heat is None:
        return b""
    # Widened before it is shrunk, so that a pinhole stays in view.
    reach = max(heat.shape) // SIDE + 1
    widened = cv2.dilate(heat, np.ones((reach, reach), np.uint8))
    return _jpeg(cv2.applyColorMap(cv2.convertScaleAbs(_small(widened), alpha=255), cv2.COLORMAP_INFERNO))


def _jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
