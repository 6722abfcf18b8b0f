"""What can be shown of a recorded tile: its picture's size, and the features that decided."""

import base64
import contextlib
import math
import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.files.pictures import read_picture
from edge.journal.reader import read_journal
from edge.journal.rejudge import recorded_model
from edge.journal.rows import RecordedTile
from edge.model.explain import explain
from edge.model.manifest import Manifest
from edge.model.model import Model
from edge.terms.errors import TilegateError

SHOWN_FEATURES = 4
BAR_MARGIN = 0.08

cv2.setNumThreads(1)


class FeatureBar(NamedTuple):
    words: str
    value: float
    low: float
    high: float
    """Nine in ten good tiles lie between `low` and `high`."""

    @property
    def side(self) -> str:
        """Empty within the range."""
        beyond = max(self.value - self.high, self.low - self.value)
        far = "far " if beyond > self.high - self.low else ""
        return "" if beyond <= 0 else far + ("above" if self.value > self.high else "below")

    def on_bar(self, value: float) -> float:
        """In percent of a bar that holds both the range and the tile."""
        pad = (self.high - self.low) / 2
        first, last = min(self.low - pad, self.value), max(self.high + pad, self.value)
        share = (value - first) / (last - first) if last > first else 0.5
        return round(100 * (BAR_MARGIN + (1 - 2 * BAR_MARGIN) * share), 1)


class Why(NamedTuple):
    size: tuple[int, int] | None
    """The picture's width and height. None if there is none."""
    features: tuple[FeatureBar, ...] = ()


class Evidence:
    """Judges with the journal's copy of each tile's own model, which is not the one that sorts."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._turn = threading.Lock()  # A model serves one thread at a time.
        self._model = lru_cache(3)(self._load)
        self._why = lru_cache(32)(self._explain)
        self.never_passes = lru_cache(4096)(self._never_passes)

    def manifest(self, model: str) -> Manifest | None:
        with self._turn, contextlib.suppress(TilegateError):
            return self._model(model).manifest
        return None

    def label(self, tile: RecordedTile) -> str:
        """Empty if it contradicts the verdict, as in an older journal it can."""
        manifest = self.manifest(tile.model)
        contradicts = manifest and (tile.label in manifest.pass_classes) != (tile.verdict == "good")
        return "" if contradicts else tile.label

    def why(self, tile: RecordedTile, picture: Path | None) -> Why:
        with self._turn:
            return self._why(tile, picture)

    def _never_passes(self, model: str, values: tuple[float, ...]) -> bool:
        """However lenient the threshold, the tile is too unlike the good ones."""
        with self._turn, contextlib.suppress(TilegateError):
            return self._model(model).with_threshold(math.inf).decide(values).reject
        return True

    def _explain(self, tile: RecordedTile, picture: Path | None) -> Why:
        pixels = None
        with contextlib.suppress(TilegateError):
            pixels = read_picture(picture) if picture else None
        size = None if pixels is None else (pixels.shape[1], pixels.shape[0])
        if not tile.features:
            return Why(size)
        try:
            reasons = explain(self._model(tile.model), tile.values)[:SHOWN_FEATURES]
        except TilegateError:
            return Why(size)
        return Why(size, tuple(FeatureBar(one.words, one.value, one.low, one.high) for one in reasons))

    def _load(self, model: str) -> Model:
        with read_journal(self._journal) as reader:
            if recorded := recorded_model(reader, model):
                return recorded
        raise TilegateError(f"The journal has no usable copy of model {model}.")


def shrunk(pixels: np.ndarray, longest_px: int) -> np.ndarray:
    """By a whole factor, for which OpenCV is many times quicker."""
    factor = math.ceil(max(pixels.shape[:2]) / longest_px)
    height, width = (max(1, side // factor) for side in pixels.shape[:2])
    return cv2.resize(
        pixels[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA
    )


def data_address(pixels: np.ndarray, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', pixels)[1]).decode()}"
