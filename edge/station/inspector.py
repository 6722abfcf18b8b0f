"""`edge.Inspector`: a model's file, ready to judge pictures or rows of a table from Python."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from time import perf_counter

import numpy as np
from msgspec.structs import replace

from edge.model.bundle import Bundle
from edge.model.model import Model
from edge.station.station import Picture, Station
from edge.terms.verdict import Verdict


class Inspector:
    """Use one from one thread only.

    >>> verdict = Inspector("line.tilegate").inspect("tile.png")
    """

    def __init__(self, model: str | PathLike[str] | Bundle) -> None:
        self.model = Model(model)
        self.manifest, self.model_id = self.model.manifest, self.model.model_id

    @cached_property
    def station(self) -> Station:
        return Station(self.model)

    def inspect(self, picture: Picture) -> Verdict:
        """Find the tile in a picture file, or in pixels (grey or B, G, R), and judge it."""
        return self.station.inspect(picture)

    def decide(self, values: Sequence[float] | np.ndarray) -> Verdict:
        """Judge feature values, given in the order of `manifest.features`."""
        began_s = perf_counter()
        verdict = self.model.decide(values)
        return replace(verdict, ms=(perf_counter() - began_s) * 1000)
