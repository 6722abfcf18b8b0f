"""A tile's size and squareness in millimetres, against their tolerances."""

import math

import cv2
import numpy as np

from edge.config.camera import SizeSettings
from edge.terms.defects import Size


def measure(corners: np.ndarray, to_mm: np.ndarray, wanted: SizeSettings | None) -> tuple[Size, str]:
    """The size of a tile with these corners in pixels, and what is wrong with it, if anything.

    The width is the shorter pair of sides and the length the longer, however the tile lies.
    """
    a, b, c, d = cv2.perspectiveTransform(corners[None], to_mm)[0].tolist()
    short, long = sorted([(math.dist(a, b), math.dist(c, d)), (math.dist(b, c), math.dist(d, a))], key=sum)
    size = Size(sum(short) / 2, sum(long) / 2, abs(math.dist(a, c) - math.dist(b, d)))
    if wanted is None:
        return size, ""
    for sides, nominal in zip((short, long), sorted((wanted.width_mm, wanted.length_mm)), strict=True):
        for side in sides:
            if abs(side - nominal) > wanted.tolerance_mm:
                return size, f"a side measures {side:.1f} mm, not {nominal:g} ± {wanted.tolerance_mm:g}"
    if wanted.squareness_mm is not None and size.squareness_mm > wanted.squareness_mm:
        return size, f"the diagonals differ by {size.squareness_mm:.1f} mm, over {wanted.squareness_mm:g}"
    return size, ""
