"""`edge.Inspector`: a model's file, ready to judge pictures or rows of a table from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from time import perf_counter

import numpy as np
from msgspec.structs import replace

from edge.config.recipe import NO_SETTINGS
from edge.model.bundle import Bundle
from edge.model.model import Model
from edge.station.fit import read_trained
from edge.station.optics import scaled_optics
from edge.station.rule_files import read_rules
from edge.station.station import Picture, Station
from edge.terms.verdict import Verdict


class Inspector:
    """Use one from one thread only.

    >>> verdict = Inspector("line.tilegate").inspect("tile.png")
    """

    def __init__(
        self,
        model: str | PathLike[str] | Bundle,
        *,
        mm_per_px: float | None = None,
        rules: str | PathLike[str] | None = None,
    ) -> None:
        """`mm_per_px` is the pictures' scale, if the model does not know it. `rules` names a file of them.

        A recipe's file brings its own threshold and rules.
        """
        if isinstance(model, Bundle):
            trained, settings = Model(model), NO_SETTINGS
        else:
            bundle, settings, _ = read_trained(Path(model))
            assert bundle
            trained = Model(bundle, Path(model))
        self.model = trained.with_threshold(settings.threshold)
        self.manifest, self.model_id = self.model.manifest, self.model.model_id
        self._station = None
        if self.manifest.kind == "pictures" or mm_per_px or rules:
            optics = scaled_optics(mm_per_px, self.manifest.camera)
            self._station = Station(self.model, optics, read_rules(rules) if rules else settings.rules)

    @property
    def station(self) -> Station:
        self.model.check_kind("pictures", "what a camera gives")
        assert self._station
        return self._station

    def inspect(self, picture: Picture) -> Verdict:
        """Find the tile in a picture file, in pixels (grey or B, G, R) or in a Pillow image, and judge it."""
        return self.station.inspect(picture)

    def decide(self, values: Sequence[float] | np.ndarray) -> Verdict:
        """Judge feature values, given in the order of `manifest.features`."""
        began_s = perf_counter()
        verdict = self.model.decide(values)
        return replace(verdict, ms=(perf_counter() - began_s) * 1000)
