"""Slow faults, drawn on pictures. Each takes a level from 0, for none, to 1."""

from collections.abc import Callable

import cv2
import numpy as np

Wear = Callable[[np.ndarray, float], np.ndarray]
SOUND_SHARE = 0.25
STEPS = 40


def dim(picture: np.ndarray, level: float) -> np.ndarray:
    return cv2.convertScaleAbs(picture, alpha=1 - 0.8 * level)


def haze(picture: np.ndarray, level: float) -> np.ndarray:
    """A film over the whole lens scatters part of the light."""
    return cv2.addWeighted(picture, 1 - level, _soft(picture), level, 0)


def smudge(picture: np.ndarray, level: float) -> np.ndarray:
    """A soft, dark spot at a fixed place, a fifth of the picture across."""
    height, width = picture.shape[:2]
    down, across = (
        np.exp(-(((np.arange(n) / n - at) / 0.12) ** 2)) for n, at in ((height, 0.4), (width, 0.6))
    )
    light = 1 - np.outer((0.6 * level * down).astype(np.float32), across.astype(np.float32))
    return cv2.multiply(picture, light if picture.ndim == 2 else cv2.merge([light] * 3), dtype=cv2.CV_8U)


def tint(picture: np.ndarray, level: float) -> np.ndarray:
    """The product turns yellow, and stays as light. A grey picture does not show it."""
    return (
        cv2.transform(picture, np.diag([1 - 0.3 * level, 1, 1 + 0.11 * level]))
        if picture.ndim == 3
        else picture
    )


def grain(picture: np.ndarray, level: float) -> np.ndarray:
    """The product's surface turns rougher."""
    return cv2.addWeighted(picture, 1 + 2 * level, _soft(picture), -2 * level, 0)


WEARS: dict[str, Wear] = {wear.__name__: wear for wear in (dim, haze, smudge, tint, grain)}


def level_at(tile: int, tiles: int) -> float:
    """None for the first quarter of a run, then rising in steps to its end."""
    return max(0, round((tile / tiles - SOUND_SHARE) / (1 - SOUND_SHARE) * STEPS)) / STEPS


def _soft(picture: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), 2.5)
