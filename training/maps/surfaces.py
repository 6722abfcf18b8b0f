"""Synthetic surfaces, on which the starting weights learn what any texture looks like."""

from collections.abc import Callable

import cv2
import numpy as np

from training.data.drawing import Generator, spread

SIDE = 192


def draw_surface(rng: Generator) -> np.ndarray:
    """Grey uint8: a few textures laid over one another, unevenly lit, sometimes with a rim."""
    logs = _cloud(rng, 40, 90) * spread(rng, 0.01, 0.25)
    for texture in rng.choice(len(_TEXTURES), rng.integers(1, 4)):
        strength = spread(rng, 0.01, 0.22) * np.exp(_cloud(rng, 30, 80) * rng.uniform(0, 0.3))
        logs += _TEXTURES[texture](rng) * strength
    if rng.random() < 0.3:
        _rim(logs, rng)
    picture = np.exp(np.rot90(logs, int(rng.integers(4)))) * spread(rng, 40, 190)
    picture = cv2.GaussianBlur(picture.astype(np.float32), (5, 5), rng.uniform(0.2, 0.9))
    return np.clip(picture + rng.normal(0, spread(rng, 0.3, 3), picture.shape), 0, 255).astype(np.uint8)


def _slant(rng: Generator) -> float:
    return rng.normal(0, 0.04) if rng.random() < 0.7 else rng.uniform(0, np.pi)


def _turned(x: np.ndarray, y: np.ndarray, turn: float) -> tuple[np.ndarray, np.ndarray]:
    return x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)


def _cloud(rng: Generator, finest: float, coarsest: float, stretch: float = 1) -> np.ndarray:
    """Noise with a deviation of 1, whose features are of a size in that range."""
    across, along = _turned(np.fft.rfftfreq(SIDE), np.fft.fftfreq(SIDE)[:, None], _slant(rng))
    frequency = np.hypot(across, along * stretch) * spread(rng, finest, coarsest) * 4
    spectrum = np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) / (1 + frequency ** rng.uniform(2, 5))
    cloud = np.fft.irfft2(spectrum)
    return (cloud - cloud.mean()) / cloud.std()


def _grain(rng: Generator) -> np.ndarray:
    return _cloud(rng, 0.5, 8, spread(rng, 1, 2.5))


def _streaks(rng: Generator) -> np.ndarray:
    return _cloud(rng, 0.6, 8, spread(rng, 4, 80))


def _speckles(rng: Generator) -> np.ndarray:
    return np.maximum(_grain(rng) - rng.uniform(0, 1.8), 0) * rng.choice([-2, -2, 2])


def _veins(rng: Generator) -> np.ndarray:
    return -2 * np.exp(-np.abs(_cloud(rng, 8, 30, spread(rng, 1, 10))) / spread(rng, 0.1, 0.4))


def _weave(rng: Generator) -> np.ndarray:
    rows, columns = np.mgrid[:SIDE, :SIDE]
    threads = [
        np.sin((place + _cloud(rng, 4, 30, 3) * spread(rng, 0.1, 1.5)) * 2 * np.pi / spread(rng, 3, 16))
        for place in _turned(columns, rows, _slant(rng))
    ]
    return rng.normal(0, 1, 3) @ np.stack([*threads, 2 * threads[0] * threads[1]], 1)


def _rim(logs: np.ndarray, rng: Generator) -> None:
    edge = rng.uniform(2, 40) + np.arange(SIDE)[:, None] * rng.normal(0, 0.015)
    inside = np.clip((np.arange(SIDE) - edge) / spread(rng, 1, 15), 0, 1)
    logs += (1 - inside) * (rng.uniform(-2, -0.2) if rng.random() < 0.8 else rng.uniform(0.1, 0.6))


_TEXTURES: tuple[Callable[[Generator], np.ndarray], ...] = (
    _grain,
    _grain,
    _streaks,
    _streaks,
    _speckles,
    _veins,
    _weave,
)
