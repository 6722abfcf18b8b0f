"""A frame becomes a verdict here, for the daemon, the simulator, every command and training alike."""

from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from edge.files.memory import enough_memory
from edge.files.pictures import as_pixels, read_picture
from edge.model.model import Model
from edge.station.cells import cells_of
from edge.station.defects import with_defects
from edge.station.grading import graded
from edge.station.optics import FileOptics, Optics
from edge.station.rule_files import fitted
from edge.terms.errors import TilegateError
from edge.terms.rules import NO_RULES, Rules
from edge.terms.verdict import BY_THE_MODEL, UNJUDGED, Verdict
from edge.vision.located import Located


class PillowImage(Protocol):
    mode: str

    def convert(self, mode: str) -> "PillowImage": ...


Picture = str | PathLike[str] | np.ndarray | PillowImage


class Station:
    """One camera's optics, a model and its rules. Use one from one thread only.

    It has two halves, since pairing comes between them on a line: `optics.see`, then `judge`.
    """

    def __init__(
        self, model: Model, optics: Optics | None = None, rules: Rules = NO_RULES, *, on_line: bool = False
    ) -> None:
        """Without `optics`, it takes pictures from any camera. `on_line`, verdicts serve drift and forecasts too."""
        model.check_kind("pictures", "what a camera gives")
        self.model, self._on_line = model, on_line
        self.optics = (optics or FileOptics()).framed(model.manifest.framing or None)
        self.rules = fitted(rules, model.manifest)
        self._rules_id = self.rules.id
        if rules.need_scale and self.optics.mm_per_px is None:
            raise TilegateError(
                "The rules are in millimetres, and the pictures have no scale. Give --mm-per-px; on a line, "
                "run `tilegate calibrate scale` or set mm_per_px in [camera]."
            )

    def with_threshold(self, threshold: float | None) -> "Station":
        return Station(self.model.with_threshold(threshold), self.optics, self.rules, on_line=self._on_line)

    def with_rules(self, rules: Rules) -> "Station":
        return Station(self.model, self.optics, rules, on_line=self._on_line)

    def inspect(self, picture: Picture) -> Verdict:
        """Find the tile in a picture file, or in pixels (grey or B, G, R), and judge it."""
        with enough_memory(picture if isinstance(picture, str | PathLike) else "The picture"):
            pixels = self.read(picture)
            began_s = perf_counter()
            return self.judge(self.optics.see(pixels), began_s)

    def read(self, picture: Picture) -> np.ndarray:
        """In 8 bits, from the depth that the model was trained at."""
        if isinstance(picture, str | PathLike):
            return read_picture(Path(picture), self.optics.bits)
        return as_pixels(
            picture if isinstance(picture, np.ndarray) else _from_pillow(picture), bits=self.optics.bits
        )

    def judge(self, located: Located, began_s: float | None = None) -> Verdict:
        """`began_s` is when the work on this frame began, by `perf_counter`."""
        began_s = began_s or perf_counter()
        if located.problem:
            verdict = UNJUDGED.rejected(located.kind, located.problem)
        else:
            verdict, seen = self.model.look(located.tile)
            if self.model.maps and verdict.rejected_for in BY_THE_MODEL:
                verdict = with_defects(verdict, self.model, located, seen, self._on_line or bool(self.rules))
            verdict = graded(verdict, self.rules, self.model) if self._rules_id else verdict
        cells = cells_of(located.tile) if self._on_line and verdict.features else ()
        ms = (perf_counter() - began_s) * 1000
        return replace(
            verdict, cells=cells, size=located.size, mm_per_px=located.mm_per_px, rules=self._rules_id, ms=ms
        )


def _from_pillow(image: PillowImage) -> np.ndarray:
    if not (hasattr(image, "mode") and hasattr(image, "convert")):
        raise TilegateError(
            f"A {type(image).__name__} is no picture. Give a path, a numpy array or a Pillow image."
        )
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)
    if image.mode in ("L", "I", "F"):
        return np.asarray(image)
    return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])
