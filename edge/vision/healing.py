"""Paints marked defects out of a tile, with its own good surface."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.features import kernels

HEALING_RIM = 6
"""Pixels around a mark that are healed with it, and as many again over which the repair fades."""
_RIM = np.ones((2 * HEALING_RIM + 1,) * 2, np.uint8)

Part = tuple[slice, slice]
"""Rows and columns."""


def regions(marked: np.ndarray) -> list[tuple[Part, np.ndarray]]:
    """For each connected region: its rows and columns, and which of those pixels are its own."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats((marked > 0).view(np.uint8))
    parts = [np.s_[y : y + height, x : x + width] for x, y, width, height, _ in boxes[1:].tolist()]
    return [(part, numbers[part] == number) for number, part in enumerate(parts, 1)]


def heal(tile: np.ndarray, covered: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """A copy, in which what is `covered` has the texture of places that are not `marked`, in its own shading."""
    shading = cv2.resize(cv2.medianBlur(kernels.sample(tile), 15), tile.shape[1::-1])
    repairs = [
        (part, inside, _repaired(tile, shading, part, _widened(covered, part) & inside, inside, marked))
        for part, inside in _surroundings(covered)
    ]
    del shading  # As large as the copy, which can take its memory.
    healed = tile.copy()
    for part, inside, repaired in repairs:
        healed[part][inside] = repaired[inside]
    return healed


def _repaired(
    tile: np.ndarray,
    shading: np.ndarray,
    part: Part,
    core: np.ndarray,
    inside: np.ndarray,
    marked: np.ndarray,
) -> np.ndarray:
    repaired, around = tile[part], 1 - _widened(marked, part)
    weight = np.minimum(core + 2 * cv2.blur(core.astype(np.float32), _RIM.shape), 1)
    donors = []
    for flip, place in _elsewhere(tile.shape, part):
        texture, shade = (np.ascontiguousarray(each[place][flip]) for each in (tile, shading))
        flawed = _widened(marked, place)[flip]
        donor = cv2.convertScaleAbs(texture * ((shading[part] + np.float32(1)) / (shade + np.float32(1))))
        donors.append((flawed[inside].sum(), cv2.norm(donor, tile[part], cv2.NORM_L1, around), donor, flawed))
    # The best comes last, and the others show only where it has a mark itself.
    for *_, donor, flawed in sorted(donors, key=lambda each: each[:2])[::-1]:
        share = weight * (1 - flawed)
        repaired = cv2.blendLinear(donor, repaired, share, 1 - share)
    return repaired


def _surroundings(covered: np.ndarray) -> Iterator[tuple[Part, np.ndarray]]:
    """The `regions` within two rims of what is covered. Only the rows and columns that hold any are searched."""
    for rows in _stretches(covered.max(axis=1)):
        for columns in _stretches(covered[rows].max(axis=0)):
            for (down, across), inside in regions(cv2.dilate(_widened(covered, (rows, columns)), _RIM)):
                yield (_moved(down, rows.start), _moved(across, columns.start)), inside


def _stretches(line: np.ndarray) -> list[slice]:
    near = cv2.dilate((line[None] > 0).view(np.uint8), _RIM[:1], iterations=2)[0]
    return [slice(*ends) for ends in np.flatnonzero(np.diff(np.r_[0, near, 0])).reshape(-1, 2).tolist()]


def _widened(marked: np.ndarray, part: Part) -> np.ndarray:
    """uint8, of that part: 1 within a rim of any mark."""
    rows, columns = part
    top, left = (max(side.start - HEALING_RIM, 0) for side in part)
    near = marked[top : rows.stop + HEALING_RIM, left : columns.stop + HEALING_RIM]
    return cv2.dilate((near > 0).view(np.uint8), _RIM)[_moved(rows, -top), _moved(columns, -left)]


def _elsewhere(shape: tuple[int, ...], part: Part) -> Iterator[tuple[Part, Part]]:
    """How to flip each, and parts of the same size: its mirror images, which have the rim where it has, and beside it."""
    rows, columns = part
    opposite = [slice(end - side.stop, end - side.start) for side, end in zip(part, shape, strict=False)]
    yield np.s_[:, ::-1], (rows, opposite[1])
    yield np.s_[::-1, :], (opposite[0], columns)
    yield np.s_[::-1, ::-1], (opposite[0], opposite[1])
    height, width = (side.stop - side.start for side in part)
    for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0), (0, 2), (0, -2), (2, 0), (-2, 0)):
        beside = _moved(rows, down * height), _moved(columns, across * width)
        if all(side.start >= 0 and side.stop <= end for side, end in zip(beside, shape, strict=False)):
            yield np.s_[:, :], beside


def _moved(side: slice, by: int) -> slice:
    return slice(side.start + by, side.stop + by)
