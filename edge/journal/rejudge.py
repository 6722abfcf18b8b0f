"""Judges a recorded tile again, from its picture if that was kept and else from its features."""

import math
import tempfile
from functools import lru_cache, partial
from pathlib import Path

from msgspec.structs import replace

from edge.files.pictures import read_picture
from edge.journal.picture_folder import TILE_SUFFIX
from edge.journal.reader import Reader
from edge.journal.rows import RecordedTile
from edge.model.model import Model
from edge.model.shades import with_lot
from edge.station.grading import graded
from edge.station.optics import scaled_optics
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.terms.rules import Rules
from edge.terms.verdict import BY_THE_MODEL, Verdict
from edge.vision.located import Located


class CannotJudge(Exception):
    """Its message says why, in words that many tiles share."""


class Rejudge:
    """With no `other` model, each tile goes to the journal's copy of the model that judged it. So with `rules`."""

    def __init__(self, reader: Reader, other: Model | None, rules: Rules | None = None) -> None:
        self._reader = reader
        self._other, self._rules = other, rules
        self._station = lru_cache(8)(self._make_station)
        self._recorded_model = lru_cache(4)(partial(recorded_model, reader))
        self._with_threshold = lru_cache(4)(Model.with_threshold)
        self._places = lru_cache(4)(self._find_places)

    def __call__(self, tile: RecordedTile) -> tuple[Verdict, bool]:
        """The new verdict, and whether it came from the picture."""
        if tile.verdict == "uninspected":
            raise CannotJudge("never inspected")
        if not tile.features:
            raise CannotJudge("refused before any model saw it")
        model = self._other or self._recorded_model(tile.model)
        if not model:
            raise CannotJudge(f"the journal has no usable copy of model {tile.model}; name one with --model")
        if not self._other:
            model = self._with_threshold(model, tile.threshold)
        station = self._station(model, tile.rules, tile.mm_per_px)
        try:
            return self._from_picture(station, tile), True
        except CannotJudge as why:
            if values := self._values_for(model, tile):
                return _regraded(station, tile, self._with_lot(model, tile, model.decide(values))), False
            raise CannotJudge(f"{why}, and this model needs other features") from None

    def _make_station(self, model: Model, recorded: str, mm_per_px: float | None) -> Station:
        rules = self._reader.rules(recorded) if self._rules is None else self._rules
        if rules is None:
            raise CannotJudge("the rules that graded it are not recorded; name some with --rules")
        if rules.need_scale and not mm_per_px:
            raise CannotJudge("the rules are in millimetres, and it was recorded with no scale")
        try:
            return Station(model, scaled_optics(mm_per_px, None), rules)
        except TilegateError as error:
            raise CannotJudge(str(error)) from None

    def _from_picture(self, station: Station, tile: RecordedTile) -> Verdict:
        model, path = station.model, self._reader.picture(tile)
        if not path:
            raise CannotJudge("picture no longer kept" if tile.picture else "no picture kept")
        try:
            pixels = read_picture(path)
        except (OSError, TilegateError):
            raise CannotJudge("picture unreadable") from None
        if model.manifest.colour and pixels.ndim == 2 and model.model_id != tile.model:
            raise CannotJudge("picture not in colour")
        located = Located(pixels, mm_per_px=tile.mm_per_px)
        return station.judge(located) if path.name.endswith(TILE_SUFFIX) else station.inspect(pixels)

    def _with_lot(self, model: Model, tile: RecordedTile, verdict: Verdict) -> Verdict:
        shades = model.manifest.shades
        if not shades:
            return verdict
        if tile.shade_l is None or tile.shade_a is None or tile.shade_b is None:
            raise CannotJudge("neither picture nor colour kept, and this model has shade lots")
        recorded = model if model.model_id == tile.model else self._recorded_model(tile.model)
        if not (recorded and recorded.manifest.shades and recorded.manifest.shades.profile == shades.profile):
            raise CannotJudge("no picture kept, and its colour was measured under another calibration")
        return with_lot(verdict, shades, (tile.shade_l, tile.shade_a, tile.shade_b))

    def _values_for(self, model: Model, tile: RecordedTile) -> list[float] | None:
        places, values = self._places(model, tile.model), tile.values
        if not places or max(places) >= len(values) or not all(map(math.isfinite, values)):
            return None
        return [values[place] for place in places]

    def _find_places(self, model: Model, model_id: str) -> list[int] | None:
        """Where each feature that `model` needs stands among those that `model_id` measured."""
        names, wanted = self._reader.feature_names(model_id), model.manifest
        if not set(wanted.features) <= set(names):
            return None
        # A feature that is learnt from the training tiles has other values after other training.
        if (wanted.references or wanted.maps) and model.model_id != model_id:
            recorded = self._recorded_model(model_id)
            if not (
                recorded
                and wanted.references.items() <= recorded.manifest.references.items()
                and model.bundle.maps.items() <= recorded.bundle.maps.items()
            ):
                return None
        return [names.index(name) for name in wanted.features]


def _regraded(station: Station, tile: RecordedTile, verdict: Verdict) -> Verdict:
    """By its recorded defects, which only the model that found them can use."""
    if not station.rules:
        return verdict
    if verdict.rejected_for in BY_THE_MODEL:
        if station.model.model_id != tile.model:
            raise CannotJudge("no picture kept, and the rules need this model's defects")
        verdict = replace(verdict, defects=tile.found, accounted=bool(tile.accounted))
    return graded(verdict, station.rules, station.model)


def recorded_model(reader: Reader, model_id: str) -> Model | None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recorded.tilegate")
        path.write_bytes(reader.bundle(model_id) or b"")
        try:
            model = Model(path)
        except TilegateError:
            return None
    # The file may have been replaced between its loading and the journal's copying.
    return model if model.model_id == model_id else None
