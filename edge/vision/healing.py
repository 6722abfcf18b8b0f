"""Paints marked defects out of a tile, with its own good surface."""

import cv2
import numpy as np

from edge.features import kernels

HEALING_RIM = 6
"""Pixels around a mark that are healed with it, and as many again over which the repair fades."""


def regions(marked: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """For each connected region: its rows and columns, and which of those pixels are its own."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats((marked > 0).view(np.uint8))
    parts = [np.s_[y : y + height, x : x + width] for x, y, width, height, _ in boxes[1:].tolist()]
    return [(part, numbers[part] == number) for number, part in enumerate(parts, 1)]


def heal(tile: np.ndarray, covered: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """A copy, in which what is `covered` has the texture of places that are not `marked`, in its own shading."""
    healed, rim = tile.copy(), np.ones((2 * HEALING_RIM + 1,) * 2, np.uint8)
    covered, marked = (cv2.dilate((each > 0).view(np.uint8), rim) for each in (covered, marked))
    shading = cv2.resize(cv2.medianBlur(kernels.sample(tile), 15), tile.shape[1::-1])
    for part, inside in regions(cv2.dilate(covered, rim)):
        core, around = (inside & (covered[part] > 0)).astype(np.float32), 1 - marked[part]
        weight = np.minimum(core + 2 * cv2.blur(core, rim.shape), 1)
        donors = []
        for texture, shade, flawed in zip(
            *(_elsewhere(each, part) for each in (tile, shading, marked)), strict=True
        ):
            donor = cv2.convertScaleAbs(texture * ((shading[part] + np.float32(1)) / (shade + np.float32(1))))
            donors.append(
                (flawed[inside].sum(), cv2.norm(donor, tile[part], cv2.NORM_L1, around), donor, flawed)
            )
        # The best comes last, and the others show only where it has a mark itself.
        for *_, donor, flawed in sorted(donors, key=lambda each: each[:2])[::-1]:
            share = weight * (1 - flawed)
            healed[part] = cv2.blendLinear(donor, healed[part], share, 1 - share)
    return healed


def _elsewhere(picture: np.ndarray, part: tuple[slice, slice]) -> list[np.ndarray]:
    """Parts of the same size: beside it, and its mirror images, which have the rim where it has."""
    (top, bottom), (left, right) = ((side.start, side.stop) for side in part)
    height, width = bottom - top, right - left
    found = [picture[::down, ::across][part] for down, across in ((1, -1), (-1, 1), (-1, -1))]
    for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0), (0, 2), (0, -2), (2, 0), (-2, 0)):
        y, x = top + down * height, left + across * width
        if 0 <= y <= len(picture) - height and 0 <= x <= picture.shape[1] - width:
            found.append(picture[y : y + height, x : x + width])
    return [np.ascontiguousarray(each) for each in found]
