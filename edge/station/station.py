"""A frame becomes a verdict here, for the daemon, the simulator, every command and training alike."""

from os import PathLike
from pathlib import Path
from time import perf_counter

import numpy as np
from msgspec.structs import replace

from edge.files.memory import enough_memory
from edge.files.pictures import as_pixels, read_picture
from edge.model.model import Model
from edge.station.cells import cells_of
from edge.station.optics import FileOptics, Optics
from edge.terms.verdict import UNJUDGED, Verdict
from edge.vision.located import Located

Picture = str | PathLike[str] | np.ndarray


class Station:
    """One camera's optics, and a model. Use one from one thread only.

    It has two halves, since pairing comes between them on a line: `optics.see`, then `judge`.
    """

    def __init__(self, model: Model, optics: Optics | None = None, *, watched: bool = False) -> None:
        """Without `optics`, it takes pictures from any camera. If `watched` for drift, verdicts have cells."""
        model.check_kind("pictures", "what a camera gives")
        self.model, self._watched = model, watched
        self.optics = (optics or FileOptics()).framed(model.manifest.framing or None)

    def with_threshold(self, threshold: float | None) -> "Station":
        return Station(self.model.with_threshold(threshold), self.optics, watched=self._watched)

    def inspect(self, picture: Picture) -> Verdict:
        """Find the tile in a picture file, or in pixels (grey or B, G, R), and judge it."""
        with enough_memory("The picture" if isinstance(picture, np.ndarray) else picture):
            pixels = picture if isinstance(picture, np.ndarray) else read_picture(Path(picture))
            began_s = perf_counter()
            return self.judge(self.optics.see(as_pixels(pixels)), began_s)

    def judge(self, located: Located, began_s: float | None = None) -> Verdict:
        """`began_s` is when the work on this frame began, by `perf_counter`."""
        began_s = began_s or perf_counter()
        problem = located.problem
        verdict = UNJUDGED.rejected(located.kind, problem) if problem else self.model.judge(located.tile)
        cells = cells_of(located.tile) if self._watched and verdict.features else ()
        return replace(verdict, cells=cells, ms=(perf_counter() - began_s) * 1000)
