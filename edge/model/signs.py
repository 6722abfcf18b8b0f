"""The signs of drift that a model gives the line to watch."""

from collections.abc import Callable
from math import inf

from edge.features.catalogue import SYMPTOMS
from edge.model.manifest import Manifest
from edge.terms.lots import Shades
from edge.terms.signs import LEAST_SHIFT, Cause, Sign, Signs

LEAST_CELL_SHIFT = 0.02
"""Cells are measured against each other, so a lamp that warms up does not move them."""
SHARE_OF_MARGIN = 0.25
"""Of the way from the usual training tiles to those that are rejected as unknown."""
SHARE_OF_TOLERANCE = 0.3

_SHADE: dict[str, Cause] = {"Lightness": "light", "Redness": "product", "Yellowness": "product"}
_ROWS = ("top", "upper", "middle", "lower", "bottom")
_COLUMNS = ("far left", "left", "centre", "right", "far right")


def signs_of(manifest: Manifest, describe: Callable[[str], str]) -> Signs:
    usual, familiar, shades = manifest.usual, manifest.familiar_pass, manifest.shades
    signs = []
    for place, name in enumerate(manifest.features):
        low, high = usual.low[place], usual.high[place]
        margins = (
            (low - familiar.low[place]) * SHARE_OF_MARGIN,
            (familiar.high[place] - high) * SHARE_OF_MARGIN,
        )
        # A change of lot moves whatever depends on colour, and is no drift. The offset from the lot stands in.
        symptom = SYMPTOMS.get(name)
        least = inf if shades and (not symptom or symptom.follows_shade) else LEAST_SHIFT
        if symptom:
            signs.append(Sign(symptom.subject, symptom.unit, symptom.causes, least, (low, high), margins))
        else:
            signs.append(Sign(describe(name), "", None, least, (low, high), margins))
    signs += [
        Sign(
            f"The brightness of every tile's {row} {column} part",
            "log",
            ("lens", "lens"),
            LEAST_CELL_SHIFT,
            faint=0.1,
        )
        for row in _ROWS
        for column in _COLUMNS
    ]
    if not shades:
        return Signs(tuple(signs), manifest.threshold)
    return Signs((*signs, *_shade_signs(shades)), manifest.threshold, tuple(shades.lots.values()))


def _shade_signs(shades: Shades) -> list[Sign]:
    least = SHARE_OF_TOLERANCE * shades.tolerance
    return [
        Sign(
            f"{words}, against the nearest lot,", "lab", (cause, cause), least, (0, 0), (2 * least, 2 * least)
        )
        for words, cause in _SHADE.items()
    ]
