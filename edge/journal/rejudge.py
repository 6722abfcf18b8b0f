"""Judges a recorded tile again, from its picture if that was kept and else from its features."""

import math
import tempfile
from functools import lru_cache, partial
from pathlib import Path

from edge.errors import TilegateError
from edge.journal.reader import Reader, Tile
from edge.journal.shelf import TILE_SUFFIX
from edge.model.inspector import Inspector
from edge.model.threshold import with_threshold
from edge.model.verdict import Verdict
from edge.pictures import read_picture
from edge.shade.sorting import with_lot


class CannotJudge(Exception):
    """Its message says why, in words that many tiles share."""


class Rejudge:
    """With no `other` model, each tile goes to the journal's copy of the model that judged it."""

    def __init__(self, reader: Reader, other: Inspector | None) -> None:
        self._reader = reader
        self._other = other
        self._recorded_model = lru_cache(4)(partial(recorded_model, reader))
        self._with_threshold = lru_cache(4)(with_threshold)
        self._places = lru_cache(4)(self._find_places)

    def __call__(self, tile: Tile) -> tuple[Verdict, bool]:
        """The new verdict, and whether it came from the picture."""
        if tile.verdict == "uninspected":
            raise CannotJudge("never inspected")
        if not tile.features:
            raise CannotJudge("refused before any model saw it")
        inspector = self._other or self._recorded_model(tile.model)
        if not inspector:
            raise CannotJudge(f"the journal has no usable copy of model {tile.model}; name one with --model")
        if not self._other:
            inspector = self._with_threshold(inspector, tile.threshold)
        try:
            return self._from_picture(inspector, tile), True
        except CannotJudge as why:
            if values := self._values_for(inspector, tile):
                return self._with_lot(inspector, tile, inspector.decide(values)), False
            raise CannotJudge(f"{why}, and this model needs other features") from None

    def _from_picture(self, inspector: Inspector, tile: Tile) -> Verdict:
        path = self._reader.picture(tile)
        if not path:
            raise CannotJudge("picture no longer kept" if tile.picture else "no picture kept")
        try:
            pixels = read_picture(path)
        except (OSError, TilegateError):
            raise CannotJudge("picture unreadable") from None
        if inspector.manifest.colour and pixels.ndim == 2 and inspector.model_id != tile.model:
            raise CannotJudge("picture not in colour")
        return inspector.judge(pixels) if path.name.endswith(TILE_SUFFIX) else inspector.inspect(pixels)

    def _with_lot(self, inspector: Inspector, tile: Tile, verdict: Verdict) -> Verdict:
        shades = inspector.manifest.shades
        if not shades:
            return verdict
        if tile.shade_l is None or tile.shade_a is None or tile.shade_b is None:
            raise CannotJudge("neither picture nor colour kept, and this model has shade lots")
        recorded = inspector if inspector.model_id == tile.model else self._recorded_model(tile.model)
        if not (recorded and recorded.manifest.shades and recorded.manifest.shades.profile == shades.profile):
            raise CannotJudge("no picture kept, and its colour was measured under another calibration")
        return with_lot(verdict, shades, (tile.shade_l, tile.shade_a, tile.shade_b))

    def _values_for(self, inspector: Inspector, tile: Tile) -> list[float] | None:
        places, values = self._places(inspector, tile.model), tile.values
        if not places or max(places) >= len(values) or not all(map(math.isfinite, values)):
            return None
        return [values[place] for place in places]

    def _find_places(self, inspector: Inspector, model: str) -> list[int] | None:
        """Where each feature that `inspector` needs stands among those that `model` measured."""
        names, wanted = self._reader.feature_names(model), inspector.manifest
        if not set(wanted.features) <= set(names):
            return None
        # A feature that compares with the training tiles has other values after other training.
        if wanted.references and inspector.model_id != model:
            recorded = self._recorded_model(model)
            if not recorded or not wanted.references.items() <= recorded.manifest.references.items():
                return None
        return [names.index(name) for name in wanted.features]


def recorded_model(reader: Reader, model: str) -> Inspector | None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recorded.tilegate")
        path.write_bytes(reader.bundle(model) or b"")
        try:
            inspector = Inspector(path)
        except TilegateError:
            return None
    # The file may have been replaced between its loading and the journal's copying.
    return inspector if inspector.model_id == model else None
