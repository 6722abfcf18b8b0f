"""A glance at one line across the belt, cheap enough for every frame: is a tile there?"""

import cv2
import numpy as np

from edge.vision.calibration import PROFILE_SAMPLES

LEAST_CONTRAST = 24
BLANK = "the picture is blank, all black or all white"
BLACK, WHITE = 8, 254
_TILE = np.ones((1, 7), np.uint8)
"""The fewest samples in a row that make a tile, and not dust or a rail."""


def is_blank(tile: np.ndarray) -> bool:
    """No model may pass it, whatever it was trained on."""
    few = tile[:: len(tile) // 4 + 1, :: tile.shape[1] // 4 + 1].tobytes()
    return bool((max(few) <= BLACK and tile.max() <= BLACK) or (min(few) >= WHITE and tile.min() >= WHITE))


def profile_across(pixels: np.ndarray, sideways: bool) -> np.ndarray:
    """Grey levels along the line through the middle of the frame that tiles cross."""
    row, column = len(pixels) // 2, pixels.shape[1] // 2
    line = pixels[:, column - 2 : column + 2].swapaxes(0, 1) if sideways else pixels[row - 2 : row + 2]
    samples = cv2.resize(line, (4 * PROFILE_SAMPLES, 4), interpolation=cv2.INTER_NEAREST)
    profile = cv2.resize(samples, (PROFILE_SAMPLES, 1), interpolation=cv2.INTER_AREA)
    return profile if profile.ndim == 2 else cv2.cvtColor(profile, cv2.COLOR_BGR2GRAY)


def crosses_tile(profile: np.ndarray, empty: np.ndarray | None) -> bool:
    """Without the empty belt's profile, both ends of the line are taken for belt."""
    if empty is None:
        left, right = ((profile.item(0, end), 0, 0, 0) for end in (0, -1))
        change = cv2.min(cv2.absdiff(profile, left), cv2.absdiff(profile, right))
    else:
        change = cv2.absdiff(profile, empty)
    change = cv2.morphologyEx(change, cv2.MORPH_OPEN, _TILE)
    # Uneven or failing light changes the level too, but only a tile has an edge.
    return bool(cv2.absdiff(change[:, 2:], change[:, :-2]).max() > LEAST_CONTRAST)
