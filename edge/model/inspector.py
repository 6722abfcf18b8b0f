"""From a picture, or a row of features, to a verdict."""

import hashlib
import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from time import perf_counter

import msgspec
import numpy as np

from edge.errors import TilegateError
from edge.features.catalogue import FEATURES, REFERENCES
from edge.features.kernels import SMALLEST_SIDE
from edge.features.plan import Plan
from edge.features.statistics import GRID
from edge.model.bundle import Bundle, damaged, read_bundle
from edge.model.normalise import Normaliser
from edge.model.runtime import Int8Network
from edge.model.verdict import Verdict
from edge.pictures import as_pixels, decode_picture, read_picture
from edge.shade.colour import Colorimeter
from edge.shade.sorting import with_lot
from edge.vision.locate import Located, locate

# Other OpenCV versions round a few pixels differently, and other runtimes an int8 step.
GOLDEN_SCORE_TOLERANCE = 0.1
GOLDEN_FEATURE_TOLERANCE = 0.1
"""For the mean difference over a tile's features, which are mostly logs."""


class Inspector:
    """A loaded model that has reproduced its golden tiles. Use one from one thread only.

    >>> verdict = Inspector("line.tilegate").inspect("tile.png")
    """

    def __init__(self, model: str | PathLike[str] | Bundle) -> None:
        self._path = Path("the new model" if isinstance(model, Bundle) else model)
        bundle = model if isinstance(model, Bundle) else read_bundle(self._path)
        manifest = self.manifest = bundle.manifest
        self.model_id = hashlib.sha256(msgspec.json.encode(manifest) + bundle.network).hexdigest()[:12]
        try:
            self._network = Int8Network(bundle.network)
        except (ValueError, RuntimeError) as error:
            raise damaged(self._path, f"its network does not load: {error}") from error
        if (self._network.inputs, self._network.outputs) != (manifest.inputs, len(manifest.classes)):
            raise damaged(self._path, "its network does not fit its manifest")
        self._plan = self._make_plan() if manifest.kind == "pictures" else None
        self._normalise = Normaliser(manifest.normalisation)
        self._failing = [name not in manifest.pass_classes for name in manifest.classes]
        self._colour_of = Colorimeter(manifest.shades.profile if manifest.shades else None)
        self._check_golden(bundle)

    def inspect(self, picture: str | PathLike[str] | np.ndarray) -> Verdict:
        """Find the tile in a picture file, or in pixels (grey or B, G, R), and judge it."""
        pixels = picture if isinstance(picture, np.ndarray) else read_picture(Path(picture))
        start = perf_counter()
        self._require_pictures()
        return self.judge_located(locate(as_pixels(pixels)), start)

    def judge_located(self, located: Located, start: float | None = None) -> Verdict:
        """`start` is when the work on this picture began, by `perf_counter`."""
        start = start or perf_counter()
        return self._unseen(located.problem, start) if located.problem else self._judge(located.tile, start)

    def judge(self, tile: np.ndarray) -> Verdict:
        """Judge a tile that is already cut out and straightened."""
        return self._judge(as_pixels(tile), perf_counter())

    def decide(self, values: Sequence[float] | np.ndarray) -> Verdict:
        """Judge feature values, given in the order of `manifest.features`."""
        start = perf_counter()
        with np.errstate(over="ignore"):
            row = np.asarray(values, np.float32)
            if row.shape != (len(self.manifest.features),) or not np.isfinite(row).all():
                raise TilegateError(f"Give a finite number for each of: {', '.join(self.manifest.features)}.")
            return self._decide(row, start)

    def log_odds(self, row: np.ndarray) -> float:
        """Of a reject, for float32 feature values. Unlike the score, it does not flatten at the ends."""
        logits, failing = np.array(self._logits(row)), np.array(self._failing)
        return float(np.logaddexp.reduce(logits[failing]) - np.logaddexp.reduce(logits[~failing]))

    def describe(self, feature: str) -> str:
        """A feature in plain words."""
        return FEATURES[feature].words if self._plan else feature

    def _require_pictures(self) -> Plan:
        if self._plan is None:
            raise TilegateError(
                f"{self._path} was trained on a table. Give it a table with the same columns."
            )
        return self._plan

    def _judge(self, tile: np.ndarray, start: float) -> Verdict:
        if min(tile.shape[:2]) < SMALLEST_SIDE:
            return self._unseen(f"the picture is under {SMALLEST_SIDE} pixels across", start)
        verdict = self._decide(np.array(self._require_pictures()(tile), np.float32), start)
        if shades := self.manifest.shades:
            verdict = with_lot(verdict, shades, self._colour_of(tile))
            return msgspec.structs.replace(verdict, ms=_ms_since(start))
        return verdict

    def _logits(self, row: np.ndarray) -> list[float]:
        return self._network.logits(self._normalise(row[: self.manifest.inputs]))

    def _decide(self, row: np.ndarray, start: float) -> Verdict:
        manifest = self.manifest
        logits = self._logits(row)
        top = max(logits)
        odds = [math.exp(logit - top) for logit in logits]
        score = sum(odd for odd, fails in zip(odds, self._failing, strict=True) if fails) / sum(odds)
        reject = score >= manifest.threshold
        values = tuple(row.tolist())
        familiar = manifest.familiar_reject if reject else manifest.familiar_pass
        reason = ""
        for name, value, low, high in zip(
            manifest.features, values, familiar.low, familiar.high, strict=True
        ):
            if not low <= value <= high:
                reason = (
                    f"far {'below' if value < low else 'above'} the training tiles in: {self.describe(name)}"
                )
                break
        label, unknown = manifest.classes[logits.index(top)], bool(reason)
        return Verdict(label, score, reject or unknown, unknown, _ms_since(start), values, reason)

    def _unseen(self, reason: str, start: float) -> Verdict:
        return Verdict("unknown", 1.0, reject=True, unknown=True, ms=_ms_since(start), reason=reason)

    def _make_plan(self) -> Plan:
        manifest = self.manifest
        for name in manifest.features:
            if name not in FEATURES:
                raise TilegateError(
                    f"{self._path} uses {name!r}, a feature this tilegate lacks. Upgrade tilegate."
                )
            if name in REFERENCES and name not in manifest.references:
                raise damaged(self._path, f"the reference of {name} is missing")
        for means, sharpness in manifest.references.values():
            if len(means) != len(sharpness) or {len(cells) for cells in (*means, *sharpness)} != {
                GRID * GRID
            }:
                raise damaged(self._path, "a reference has the wrong size")
        return Plan(manifest.features, manifest.references)

    def _check_golden(self, bundle: Bundle) -> None:
        for number, golden in enumerate(self.manifest.golden):
            score = self.decide(golden.values).score
            if not abs(score - golden.score) <= GOLDEN_SCORE_TOLERANCE:
                raise self._golden_failure(
                    f"its network scores {score:.2f} where {golden.score:.2f} is expected"
                )
            if bundle.golden_pictures:
                tile = decode_picture(bundle.golden_pictures[number], f"A golden tile of {self._path}")
                values = self.judge(tile).features
                if (
                    not values
                    or not np.abs(np.subtract(values, golden.values)).mean() <= GOLDEN_FEATURE_TOLERANCE
                ):
                    raise self._golden_failure("its features come out differently here")

    def _golden_failure(self, cause: str) -> TilegateError:
        return TilegateError(
            f"{self._path} fails on its golden tiles: {cause}. "
            "Copy it again, and use the same tilegate version as for training."
        )


def _ms_since(start: float) -> float:
    return (perf_counter() - start) * 1000
