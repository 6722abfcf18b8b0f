"""Decides whether a picture shows belt, or is cropped to its tile.

It shows belt only if most of its border is one plain colour, and on that ground lies something large and
distinct whose edges are sharp, straight and at right angles. Stains, veins, rims and uneven light are never
all of these.
"""

import cv2
import numpy as np

from edge.vision.belt import BeltLook, Scene, belt_at_border, survey

MOST_SPREAD = 32
LEAST_CONTRAST = 32
LEAST_CONTRAST_IN_SPREADS = 4
LEAST_BELT_SHARE = 0.06
"""Less is the tile's own rim."""
LEAST_LIGHT_SHARE = 0.02
LEAST_DARK_SHARE = 0.12
"""Marks on a tile are mostly darker than it, so a dark thing must be larger to count as a tile."""
LEAST_SHARPNESS = 0.6
"""The share of the contrast that an edge must rise by across two cells of the thumbnail."""
LEAST_SOLIDITY = 0.6
LEAST_SQUARENESS = 0.75

_LEAST_SIDE = 24
_GLANCE = (24, 24)
_SQUARE = np.ones((3, 3), np.uint8)


def scene_on_belt(picture: np.ndarray) -> Scene | None:
    """What lies on the belt, or None for a cropped picture. The cheapest tests come first."""
    if min(picture.shape[:2]) < _LEAST_SIDE:
        return None
    belt = belt_at_border(picture)
    needed = max(LEAST_CONTRAST, LEAST_CONTRAST_IN_SPREADS * belt.spread)
    if belt.spread > MOST_SPREAD or not _two_toned(picture, belt, needed):
        return None
    scene = survey(picture, belt)
    distinct = scene.pieces and scene.contrast >= needed
    return (
        scene
        if distinct and _large(picture, scene) and _solid(scene) and _sharp(scene) and _square(scene)
        else None
    )


def _two_toned(picture: np.ndarray, belt: BeltLook, needed: int) -> bool:
    """Some of the picture is far from the ground, and more of it than is only somewhat off."""
    glance = belt.distance(cv2.resize(picture, _GLANCE, interpolation=cv2.INTER_NEAREST))
    far, off = np.count_nonzero(glance >= needed), np.count_nonzero(glance > belt.step)
    return bool(far >= LEAST_LIGHT_SHARE / 2 * glance.size and 2 * far > off)


def _large(picture: np.ndarray, scene: Scene) -> bool:
    x, y, width, height = cv2.boundingRect(scene.pieces[0].contour)
    light = sum(picture[y + height // 2, x + width // 2].tobytes()) > sum(scene.belt.colour)
    least = LEAST_LIGHT_SHARE if light else LEAST_DARK_SHARE
    return scene.pieces[0].area >= least and scene.share <= 1 - LEAST_BELT_SHARE


def _solid(scene: Scene) -> bool:
    """The pieces are most of what differs from the ground, which a web of lines or speckles is not."""
    marked = np.count_nonzero(scene.distance > int(scene.contrast / 2)) / scene.distance.size
    return bool(LEAST_SOLIDITY * marked < scene.share < marked / LEAST_SOLIDITY)


def _sharp(scene: Scene) -> bool:
    edge = cv2.drawContours(np.zeros_like(scene.distance), [scene.pieces[0].cells], 0, 1)[1:-1, 1:-1]
    rise = cv2.morphologyEx(scene.distance, cv2.MORPH_GRADIENT, _SQUARE)[1:-1, 1:-1]
    return bool(cv2.mean(rise, edge)[0] >= LEAST_SHARPNESS * scene.contrast)


def _square(scene: Scene) -> bool:
    """The sides that are in view run two ways, at right angles."""
    rows, columns = scene.distance.shape
    points = [complex(x, y) for x, y in cv2.approxPolyDP(scene.pieces[0].cells, 1.5, True)[:, 0].tolist()]
    total, square, parallel = 0.0, 0j, 0j
    for start, end in zip(points, points[1:] + points[:1], strict=True):
        middle, length = (start + end) / 2, abs(end - start)
        if length and 0.5 < middle.real < columns - 1.5 and 0.5 < middle.imag < rows - 1.5:
            # Twice the angle is the same for parallel sides; four times, for all sides of a rectangle.
            doubled = ((end - start) / length) ** 2
            total, square, parallel = (
                total + length,
                square + length * doubled**2,
                parallel + length * doubled,
            )
    return abs(square) > LEAST_SQUARENESS * total and abs(parallel) < 0.9 * total
