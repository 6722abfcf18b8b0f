"""The report's pictures: each feature's map on a real tile, and the worst mistakes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.features.catalogue import FEATURES
from edge.features.heat import heat_map
from edge.files.memory import enough_memory
from edge.model.model import Model
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.vision.drawing import with_boxes
from edge.vision.located import Located
from training.data.dataset import Source
from training.data.extract import OPTICS, read_tile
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
    station, values = Station(model, OPTICS), {}
    for row in dataset.sample(EXAMPLE_POOL, 0):
        with _unless_too_large():
            if features := station.judge(read_tile(dataset.source_of(row)).located).features:
                values[row] = features
    tile_of = lru_cache(4)(lambda row: read_tile(dataset.source_of(row)).located.tile)
    cards = [FeatureCard(name, model.describe(name)) for name in names]
    for index, name in enumerate(names if values else ()):
        row = max(values, key=lambda row: values[row][index])
        with _unless_too_large():
            tile = tile_of(row)
            shown = (
                heat_map(name, tile, manifest.references.get(name), model.maps)
                if FEATURES[name].local
                else None
            )
            cards[index] = cards[index]._replace(
                label=dataset.labels[row], tile=_jpeg(_small(tile)), map=_heat(shown)
            )
    return cards


def worst_mistakes(model: Model, evaluation: Evaluation) -> dict[str, list[Mistake]]:
    """Under the heading of each kind of mistake that these tiles could show."""
    bad, (scores, guesses, rejected) = evaluation.bad, evaluation.judged
    kinds = {}
    if bad.any():
        kinds["Escapes"] = _worst(model, evaluation, bad & ~rejected, -scores)
    if not bad.all():
        kinds["False rejects"] = _worst(model, evaluation, ~bad & rejected, scores)
        if len(model.manifest.pass_classes) > 1:
            misgraded = ~bad & ~rejected & (guesses != evaluation.labels)
            kinds["Wrong grades"] = _worst(model, evaluation, misgraded, -scores)
    return kinds


def _worst(
    model: Model, evaluation: Evaluation, mistaken: np.ndarray, confidence: np.ndarray
) -> list[Mistake]:
    """One photo for each tile, the most confidently wrong first."""
    judged, dataset = evaluation.judged, evaluation.dataset
    wrong = np.flatnonzero(mistaken)
    wrong = wrong[np.argsort(-confidence[wrong], kind="stable")]
    firsts = np.sort(np.unique(evaluation.groups[wrong], return_index=True)[1])
    return [
        Mistake(
            dataset.names[row],
            dataset.labels[row],
            evaluation.classes[judged.guesses[row]],
            float(judged.scores[row]),
            b"" if dataset.table is not None else _boxed(model, dataset.source_of(row), judged.rejected[row]),
        )
        for row in wrong[firsts][:MISTAKES]
    ]


def _boxed(model: Model, source: Source, with_place: bool) -> bytes:
    with _unless_too_large():
        located = read_tile(source).located
        tile, small = located.tile, _small(located.tile)
        defects = (
            Station(model, OPTICS).judge(Located(tile)).defects if with_place and not located.problem else ()
        )
        return _jpeg(with_boxes(small, defects, len(small) / len(tile), named=False))
    return b""


@contextmanager
def _unless_too_large() -> Iterator[None]:
    """A map takes more memory than a verdict. One that cannot be drawn must not cost the report."""
    with suppress(TilegateError), enough_memory("A picture"):
        yield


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
