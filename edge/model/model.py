"""From a tile, or a row of features, to a verdict."""

import math
from collections.abc import Sequence
from copy import copy
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edge.features.catalogue import FEATURES, LOOKS, REFERENCES, kind_feature
from edge.features.kernels import SMALLEST_SIDE
from edge.features.learnt import BLOCK, MOST_KINDS, Recall
from edge.features.plan import Plan
from edge.features.statistics import GRID
from edge.files.pictures import decode_picture
from edge.model.bundle import Bundle, damaged, read_bundle
from edge.model.colour import Colorimeter
from edge.model.labels import likeliest
from edge.model.manifest import Kind
from edge.model.normalise import Normaliser
from edge.model.places import Place, find_places
from edge.model.runtime import Int8Map, Int8Network
from edge.model.shades import with_lot
from edge.terms.errors import TilegateError
from edge.terms.verdict import NO_CLASS, Verdict

# Other OpenCV versions round a few pixels differently, and other runtimes an int8 step.
GOLDEN_SCORE_TOLERANCE = 0.1
GOLDEN_FEATURE_TOLERANCE = 0.1
"""For the mean difference over a tile's features, which are mostly logs."""


class Seen(NamedTuple):
    """What the maps that decided a tile saw on it."""

    maps: dict[str, np.ndarray]
    recall: Recall


class Model:
    """A loaded model that has reproduced its golden tiles. Use one from one thread only."""

    def __init__(self, model: str | PathLike[str] | Bundle, read_from: Path = Path("the new model")) -> None:
        self.path = read_from if isinstance(model, Bundle) else Path(model)
        bundle = model if isinstance(model, Bundle) else read_bundle(self.path)
        self.bundle = bundle
        manifest = self.manifest = bundle.manifest
        self.model_id = bundle.model_id
        try:
            self._network = Int8Network(bundle.network)
            self.maps = {name: Int8Map(network) for name, network in bundle.maps.items()}
        except (ValueError, RuntimeError) as error:
            raise damaged(self.path, f"its network does not load: {error}") from error
        if (self._network.inputs, self._network.outputs) != (manifest.inputs, len(manifest.classes)):
            raise damaged(self.path, "its network does not fit its manifest")
        self._kinds = {each.name: each.kinds for each in manifest.maps or ()}
        self._plan = self._make_plan() if manifest.kind == "pictures" else None
        deciding = self._plan.names if self._plan else ()
        self._marking = Plan([name for name in self.maps if name not in deciding], networks=self.maps)
        self._normalise = Normaliser(manifest.normalisation)
        self._failing = [name not in manifest.pass_classes for name in manifest.classes]
        self._labels = (*manifest.classes, NO_CLASS)
        self._colour_of = Colorimeter(manifest.shades.profile if manifest.shades else None)
        self._check_golden(bundle)

    def with_threshold(self, threshold: float | None) -> "Model":
        """The same model, with the same id. The two share one network, so use both from one thread."""
        if threshold is None:
            return self
        twin = copy(self)
        twin.manifest = msgspec.structs.replace(self.manifest, threshold=threshold)
        return twin

    def check_kind(self, kind: Kind, given: object) -> None:
        """Refuses pictures for a model of a table, and the reverse. `given` names them."""
        if kind != self.manifest.kind:
            words = {"pictures": "pictures", "table": "a table of features"}
            own = words[self.manifest.kind]
            raise TilegateError(
                f"{self.path} was trained on {own}, unlike {given}. "
                f"Give it {own}, or give a model that was trained on {words[kind]}."
            )

    def judge(self, tile: np.ndarray) -> Verdict:
        """Judge a tile as a station has cut it out: uint8, grey or B, G, R."""
        return self.look(tile)[0]

    def look(self, tile: np.ndarray, before: Seen | None = None) -> tuple[Verdict, Seen]:
        """If the tile is a healed copy of the one that was seen `before`, the same verdict comes sooner."""
        assert self._plan, "a station takes no model of a table"
        recall = before.recall if before else Recall()
        values, count, shades = self._plan(tile, recall), len(self.manifest.features), self.manifest.shades
        verdict = self._decide(np.array(values[:count], np.float32))
        verdict = with_lot(verdict, shades, self._colour_of(tile)) if shades else verdict
        return verdict, Seen(dict(zip(self._plan.names[count:], values[count:], strict=True)), recall)

    def places(self, tile: np.ndarray, seen: Seen, label: str) -> list[Place]:
        """`seen` is from `look`. A map that only marks is run now."""
        rest = dict(zip(self._marking.names, self._marking(tile), strict=True))
        return find_places(self.manifest, seen.maps | rest, tile.shape, label)

    def pardoned(self, verdict: Verdict) -> Verdict:
        """A reject whose defects the rules allow, as a tile that passes. Its shade can still reject it."""
        label = self._label(self._logits(np.array(verdict.features, np.float32)), False)
        verdict = msgspec.structs.replace(verdict, label=label, reject=False, unknown=False, rejected_for="")
        shades = self.manifest.shades
        return with_lot(verdict, shades, verdict.colour) if shades and verdict.colour else verdict

    def decide(self, values: Sequence[float] | np.ndarray) -> Verdict:
        """Judge feature values, given in the order of `manifest.features`."""
        with np.errstate(over="ignore"):
            row = np.asarray(values, np.float32)
            if row.shape != (len(self.manifest.features),) or not np.isfinite(row).all():
                raise TilegateError(f"Give a finite number for each of: {', '.join(self.manifest.features)}.")
            return self._decide(row)

    def chances(self, values: Sequence[float] | np.ndarray) -> list[float]:
        """Of each of `manifest.classes`, for the features of a verdict."""
        odds = _odds(self._logits(np.asarray(values, np.float32)))
        total = sum(odds)
        return [odd / total for odd in odds]

    def log_odds(self, row: np.ndarray) -> float:
        """Of a reject, for float32 feature values. Unlike the score, it does not flatten at the ends."""
        if self.manifest.all_pass:
            return 0.0  # No value brings a tile nearer to a class that fails.
        logits, failing = np.array(self._logits(row)), np.array(self._failing)
        return float(np.logaddexp.reduce(logits[failing]) - np.logaddexp.reduce(logits[~failing]))

    def describe(self, feature: str) -> str:
        """A feature in plain words."""
        if not self._plan:
            return feature
        return FEATURES[feature].words.format(*self._kinds.get(FEATURES[feature].map, ()))

    def _logits(self, row: np.ndarray) -> list[float]:
        return self._network.logits(self._normalise(row[: self.manifest.inputs]))

    def _decide(self, row: np.ndarray) -> Verdict:
        manifest = self.manifest
        logits = self._logits(row)
        odds = _odds(logits)
        score = sum(odd for odd, fails in zip(odds, self._failing, strict=True) if fails) / sum(odds)
        reject = score >= manifest.threshold and any(self._failing)
        verdict = Verdict(self._label(logits, reject), score, reject, features=tuple(row.tolist()))
        familiar = manifest.familiar_reject if reject else manifest.familiar_pass
        for name, value, low, high in zip(
            manifest.features, verdict.features, familiar.low, familiar.high, strict=True
        ):
            if not low <= value <= high:
                reason = (
                    f"far {'below' if value < low else 'above'} the training tiles in: {self.describe(name)}"
                )
                return verdict.rejected("unfamiliar", reason, self._label(logits, True))
        if not reject:
            return verdict
        reason = f"it looks like {verdict.label}: its score is {score:.3f}, and the limit is {manifest.threshold:.3f}"
        return verdict.rejected("score", reason, verdict.label)

    def _label(self, logits: list[float], rejected: bool) -> str:
        return self._labels[likeliest(logits, self._failing, rejected)]

    def _make_plan(self) -> Plan:
        manifest = self.manifest
        for name in manifest.features:
            if name not in FEATURES:
                raise TilegateError(
                    f"{self.path} uses {name!r}, a feature this tilegate lacks. Upgrade tilegate."
                )
            if name in REFERENCES and name not in manifest.references:
                raise damaged(self.path, f"the reference of {name} is missing")
        deciding = [name for name in LOOKS if name in {FEATURES[each].map for each in manifest.features}]
        for name in {*deciding, *self.maps}:
            self._check_map(name)
        for means, sharpness in manifest.references.values():
            if len(means) != len(sharpness) or {len(cells) for cells in (*means, *sharpness)} != {
                GRID * GRID
            }:
                raise damaged(self.path, "a reference has the wrong size")
        return Plan([*manifest.features, *deciding], manifest.references, self.maps)

    def _check_map(self, name: str) -> None:
        if name not in self.maps or name not in LOOKS:
            raise damaged(self.path, f"the map {name} is missing, or of an unknown size")
        network, kinds = self.maps[name], len(self._kinds[name])
        lacking = {kind_feature(name, kind) for kind in range(kinds, MOST_KINDS)}
        channels = BLOCK * BLOCK * (3 if LOOKS[name].colour else 1)
        if (network.inputs, network.outputs) != (channels, 1 + kinds) or lacking & set(
            self.manifest.features
        ):
            raise damaged(self.path, f"the map {name} does not fit its manifest")

    def _check_golden(self, bundle: Bundle) -> None:
        for number, golden in enumerate(self.manifest.golden):
            score = self.decide(golden.values).score
            if not abs(score - golden.score) <= GOLDEN_SCORE_TOLERANCE:
                raise self._golden_failure(
                    f"its network scores {score:.2f} where {golden.score:.2f} is expected"
                )
            if golden.chances and not np.allclose(
                self.chances(golden.values), golden.chances, rtol=0, atol=GOLDEN_SCORE_TOLERANCE
            ):
                raise self._golden_failure("its network gives other grades than are expected")
            if bundle.golden_pictures:
                tile = decode_picture(bundle.golden_pictures[number], f"A golden tile of {self.path}")
                values = self.judge(tile).features if min(tile.shape[:2]) >= SMALLEST_SIDE else math.inf
                if not np.abs(np.subtract(values, golden.values)).mean() <= GOLDEN_FEATURE_TOLERANCE:
                    raise self._golden_failure("its features come out differently here")

    def _golden_failure(self, cause: str) -> TilegateError:
        return TilegateError(
            f"{self.path} fails on its golden tiles: {cause}. "
            "Copy it again, and use the same tilegate version as for training."
        )


def _odds(logits: list[float]) -> list[float]:
    top = max(logits)
    return [math.exp(logit - top) for logit in logits]
