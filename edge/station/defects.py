"""The defects of a rejected tile: each place that its maps found, traced and measured."""

import math

import numpy as np
from msgspec.structs import replace

from edge.model.manifest import Manifest
from edge.model.model import Model, Seen
from edge.terms.defects import MOST_DEFECTS, Defect, insets, with_label, zone_of
from edge.terms.verdict import Verdict
from edge.vision.healing import heal
from edge.vision.located import Located
from edge.vision.tracing import Box, Trace, span, trace_all

ODDS_SCALE = 4
"""A map's log odds reach 20, where a plain chance would read 1 for most defects."""


def with_defects(verdict: Verdict, model: Model, located: Located, seen: Seen, account: bool) -> Verdict:
    """`seen` is what the model's maps gave. To `account` for the verdict, the tile is judged once more."""
    tile, manifest = located.tile, model.manifest
    places = model.places(tile, seen, verdict.label)
    if not places:
        return verdict
    traces = trace_all(tile, [place.cells for place in places[:MOST_DEFECTS]])
    kinds = _kinds([places[number].kind for number in traces], verdict, manifest)
    hulls = [traced.hull for traced in traces.values()]
    found = zip(traces.items(), kinds, hulls, located.boxes_in_picture(hulls), strict=True)
    defects = tuple(
        _measured(traced, kind, places[number].strength, span(hull), box, located)
        for (number, traced), kind, hull, box in found
    )
    # A model that has met no real defect finds every one unfamiliar.
    telling = verdict.rejected_for == "score" or manifest.synthetic
    accounted = (
        account and telling and len(places) <= MOST_DEFECTS and _passes_without(model, tile, seen, traces)
    )
    return replace(verdict, defects=defects, accounted=accounted)


def _kinds(told: list[str], verdict: Verdict, manifest: Manifest) -> list[str]:
    """The network names a tile better than a map names a place."""
    kinds, known = [kind or manifest.kind_for(verdict.label) for kind in told], set(manifest.defect_kinds)
    trusted = verdict.label in known and known <= set(manifest.classes) and not verdict.unknown
    return with_label(kinds, verdict.label) if trusted else kinds


def _passes_without(model: Model, tile: np.ndarray, seen: Seen, traces: dict[int, Trace]) -> bool:
    """A harmless spot must not carry an off-shade tile, or a crack that got no mark, through the rules."""
    return model.look(_healed(tile, traces), seen)[0].rejected_for in ("", "shade")


def _healed(tile: np.ndarray, traces: dict[int, Trace]) -> np.ndarray:
    covered = np.zeros(tile.shape[:2], np.uint8)
    for traced in traces.values():
        covered[traced.part] |= traced.mask
    return heal(tile, covered, covered)


def _measured(traced: Trace, kind: str, strength: float, length: float, box: Box, located: Located) -> Defect:
    height, width = located.tile.shape[:2]
    left, top, right, bottom = traced.box
    on_tile = (
        round(left / width, 4),
        round(top / height, 4),
        round(right / width, 4),
        round(bottom / height, 4),
    )
    inset, area = insets(on_tile), traced.area
    score = round(1 / (1 + math.exp(-strength / ODDS_SCALE)), 3)
    defect = Defect(kind, score, box, round(length, 1), area, zone_of(inset), on_tile)
    if not (scale := located.mm_per_px):
        return defect
    return replace(
        defect,
        length_mm=round(length * scale, 2),
        area_mm2=round(area * scale**2, 2),
        inset_mm=(round(inset[0] * width * scale, 2), round(inset[1] * height * scale, 2)),
    )
