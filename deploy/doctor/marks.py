"""Finds the smallest defect that a model sees, by planting ever larger spots on a tile that it passes."""

from itertools import product

import cv2
import numpy as np

from deploy.doctor.findings import Finding, ok, skip, warn
from edge.model.model import Model

DIAMETERS_PX = (1, 1.5, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64)
PLACES = tuple(product((0.21, 0.52, 0.78), repeat=2))
LEAST_CAUGHT = 8
DARK, FAINT = 0.5, 0.15
"""The share of the light that a spot takes away."""
_FINER = 4


def check_smallest_defect(
    model: Model, golden: list[np.ndarray], mm_per_px: float | None, blur_px: float, sideways: bool
) -> Finding:
    passing = [tile for tile in golden if not model.judge(tile).reject]
    if not passing:
        return skip("smallest defect", "The model passes none of its golden tiles, so there is none to mark.")
    # The most doubtful of them would be tipped over by a mark that the model hardly sees.
    tile = min(passing, key=lambda tile: model.judge(tile).score)
    smear = (blur_px, 0.0) if sideways else (0.0, blur_px)
    figures, words = {}, []
    for name, depth in (("dark", DARK), ("faint", FAINT)):
        spot = f"{name} spot ({depth:.0%} darker)"
        if (size_px := smallest_spot_px(model, tile, depth, smear)) is None:
            words.append(f"no {spot}")
            continue
        figures[f"{name}_px"] = size_px
        size = f"{size_px:g} px"
        if mm_per_px:
            figures[f"{name}_mm"] = size_px * mm_per_px
            size = f"{size_px * mm_per_px:.2g} mm ({size})"
        words.append(f"a {spot} from {size}")
    found = f"Planted on its golden tile, the model rejects {', and '.join(words)}."
    if "dark_px" in figures:
        return ok("smallest defect", found, **figures)
    return warn("smallest defect", found, "If spots matter, train with tiles that have them.", **figures)


def smallest_spot_px(
    model: Model, tile: np.ndarray, depth: float, smear_px: tuple[float, float]
) -> float | None:
    """The least diameter that is rejected in nearly every place, as is the next one up."""
    smaller = None
    for diameter in DIAMETERS_PX:
        if diameter > min(tile.shape[:2]) / 3:
            break
        shade = 1 - depth * _spot(diameter, smear_px)
        if sum(model.judge(_plant(tile, shade, place)).reject for place in PLACES) < LEAST_CAUGHT:
            smaller = None
        elif smaller:
            break
        else:
            smaller = diameter
    return smaller


def _spot(diameter: float, smear_px: tuple[float, float]) -> np.ndarray:
    """How much of each pixel a disc covers while the belt moves it."""
    side = int(diameter + max(smear_px)) + 3
    along = np.arange(side * _FINER) - (side // 2 + 0.5) * _FINER + 0.5
    disc = (np.hypot(along[:, None], along) <= diameter * _FINER / 2).astype(np.float32)
    smeared = cv2.blur(disc, [max(1, round(length * _FINER)) for length in smear_px])
    return cv2.resize(smeared, (side, side), interpolation=cv2.INTER_AREA)


def _plant(tile: np.ndarray, shade: np.ndarray, place: tuple[float, ...]) -> np.ndarray:
    marked = tile.copy()
    top, left = (
        max(0, round(share * side) - len(shade) // 2) for share, side in zip(place, tile.shape, strict=False)
    )
    patch = marked[top : top + len(shade), left : left + len(shade)]
    shade = shade[: patch.shape[0], : patch.shape[1]]
    patch[:] = np.rint(patch * (shade[..., None] if tile.ndim == 3 else shade))
    return marked
