"""Draws synthetic defects on real good tiles, for training when no bad tile has been photographed.

Every defect multiplies the picture, so it suits any glaze and exposure. Its strength is drawn against the
tile's own texture at the defect's size: what no eye could tell from that texture is none.
"""

from collections.abc import Callable

import cv2
import numpy as np

from edge.features import kernels

Generator = np.random.Generator


def draw_defect(tile: np.ndarray, seed: int) -> np.ndarray:
    """A copy of `tile` with one defect."""
    rng = np.random.default_rng(seed)
    picture = tile.astype(np.float32).reshape(*tile.shape[:2], -1)
    _KINDS[seed % len(_KINDS)](picture, rng)
    return np.clip(np.rint(picture), 0, 255).astype(np.uint8).reshape(tile.shape)


def spread(rng: Generator, low: float, high: float) -> float:
    """Evenly on a log scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


def _side(picture: np.ndarray) -> float:
    return float(np.sqrt(picture.shape[0] * picture.shape[1]))


def _anywhere(picture: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.uniform(0.02, 0.98, 2) * picture.shape[1::-1]


def _blob(picture: np.ndarray, rng: Generator, centre: np.ndarray, radius: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    stretch, turn = spread(rng, 1, 1.8), rng.uniform(0, np.pi)
    outline = (stretch * np.cos(angles) + 1j * np.sin(angles) / stretch) * rng.uniform(0.8, 1.2, 12)
    return _filled(picture, centre + (outline * radius * np.exp(1j * turn)).view(float).reshape(-1, 2))


def _filled(picture: np.ndarray, outline: np.ndarray) -> np.ndarray:
    blank = np.zeros(picture.shape[:2], np.uint8)
    return cv2.fillPoly(blank, [np.rint(outline).astype(np.int32)], 255).astype(np.float32) / 255


def _visible(picture: np.ndarray, rng: Generator, width: float, times: tuple[float, float]) -> float:
    """A log contrast that stands some `times` above the tile's texture of that width."""
    small = picture.mean(axis=2)
    while width > 3 and min(small.shape) >= 2 * kernels.SMALLEST_SIDE:
        small, width = kernels.halve(small), width / 2
    logs = np.log(small + 0.1 * small.mean() + 1)
    texture = np.abs(
        cv2.GaussianBlur(logs, (0, 0), max(0.4, width / 3)) - cv2.GaussianBlur(logs, (0, 0), 1 + width)
    )
    return float(np.clip(np.median(texture[::2, ::2]) * spread(rng, *times), 0.12, 1.5))


def _shade(picture: np.ndarray, mask: np.ndarray, contrast: float | np.ndarray) -> None:
    picture *= np.exp(mask[..., None] * np.float32(contrast))


def _mostly_dark(rng: Generator) -> float:
    return -1.0 if rng.random() < 0.85 else 0.7


def _spot(picture: np.ndarray, rng: Generator) -> None:
    radius = spread(rng, 1.5, _side(picture) / 25)
    mask = cv2.GaussianBlur(_blob(picture, rng, _anywhere(picture, rng), radius), (0, 0), 0.3 + radius / 8)
    _shade(picture, mask, _mostly_dark(rng) * _visible(picture, rng, 2 * radius, (24, 55)))


def _line(picture: np.ndarray, rng: Generator) -> None:
    start = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    headings = start + np.cumsum(rng.normal(0, rng.uniform(0.03, 0.3), 12))
    path = (
        np.cumsum(np.c_[np.cos(headings), np.sin(headings)], axis=0)
        * spread(rng, 0.12, 0.6)
        * _side(picture)
        / 12
    )
    path += _anywhere(picture, rng) - path[0 if rng.random() < 0.5 else 6]
    path = np.clip(path, -2, np.add(picture.shape[1::-1], 2))
    width = int(rng.integers(1, 4))
    blank = np.zeros(picture.shape[:2], np.uint8)
    mask = cv2.polylines(blank, [np.rint(path).astype(np.int32)], False, 255, width).astype(np.float32) / 255
    _shade(picture, mask, _mostly_dark(rng) * _visible(picture, rng, width, (20, 45)))


def _refinish(picture: np.ndarray, rng: Generator, mask: np.ndarray) -> None:
    """Inside the mask: texture from elsewhere on the tile, weaker or stronger."""
    shading = cv2.blur(picture, (2 * int(_side(picture) / 40) + 3,) * 2).reshape(picture.shape)
    texture = np.roll(picture / (shading + 1), tuple(rng.integers(5, picture.shape[:2])), (0, 1))
    # Without its extremes, or the rim and a print's veins would turn up in the middle.
    texture = np.clip(texture, *np.quantile(texture[::4, ::4], [0.04, 0.96]))
    gain = spread(rng, 0.25, 0.6) if rng.random() < 0.5 else spread(rng, 1.5, 2.5)
    # A strong weave, strengthened, would be darker than black.
    finish = np.maximum(1 + gain * (texture - texture.mean()), 0)
    picture += mask[..., None] * (shading * finish - picture)


def _chip(picture: np.ndarray, rng: Generator) -> None:
    place = rng.permutation([rng.choice([0, 1, rng.uniform()], p=[0.25, 0.25, 0.5]), rng.integers(2)])
    radius = spread(rng, 0.04, 0.15) * _side(picture)
    mask = cv2.GaussianBlur(_blob(picture, rng, place * picture.shape[1::-1], radius), (0, 0), 0.7)
    _refinish(picture, rng, mask)
    _shade(picture, mask, _mostly_dark(rng) * _visible(picture, rng, 6, (16, 45)))
    if rng.random() < 0.5:
        _shade(picture, 4 * mask * (1 - mask), -_visible(picture, rng, 3, (15, 35)))


def _patch(picture: np.ndarray, rng: Generator) -> None:
    """A stain, or a spot of another finish."""
    radius = spread(rng, 0.06, 0.3) * _side(picture)
    mask = _blob(picture, rng, _anywhere(picture, rng), radius)
    if rng.random() < 0.6:
        _refinish(picture, rng, mask)
    tint = 1 + rng.normal(0, 0.4, picture.shape[2]) * (np.ptp(picture[::8, ::8], axis=2).any())
    softness = 2 * int(spread(rng, 1, radius / 3)) + 1
    _shade(
        picture,
        cv2.blur(mask, (softness, softness)),
        _mostly_dark(rng) * _visible(picture, rng, 8, (10, 25)) * tint,
    )


def _band(picture: np.ndarray, rng: Generator) -> None:
    """One end of the tile finished differently, as where a tool or a glaze curtain skipped."""
    centre = rng.uniform(0.12, 0.88, 2) * picture.shape[1::-1]
    turn = np.exp(1j * (rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1)))
    corners = np.array([-1, 1, 1 + 1j, -1 + 1j]) * 2 * max(picture.shape) * turn
    mask = cv2.blur(_filled(picture, centre + corners.view(float).reshape(-1, 2)), (5, 5))
    mask = 1 - mask if mask.mean() > 0.5 else mask
    _refinish(picture, rng, mask)
    _shade(picture, mask, rng.normal(0, 0.08))


_KINDS: tuple[Callable[[np.ndarray, Generator], None], ...] = (_spot, _line, _chip, _patch, _band)


def draw_faint_defect(tile: np.ndarray, seed: int) -> np.ndarray:
    """As `draw_defect`, but of more kinds and down to the edge of sight, which only a learnt map can follow."""
    rng = np.random.default_rng(seed)
    before = tile.astype(np.float32).reshape(*tile.shape[:2], -1)
    picture = before.copy()
    kinds = (*_KINDS, _spot, _line, _streak, _fleck, _slip)
    kinds[seed % len(kinds)](picture, rng)
    picture = before + (picture - before) * min(1, spread(rng, 0.35, 1.5))
    return np.clip(np.rint(picture), 0, 255).astype(np.uint8).reshape(tile.shape)


def _either_way(rng: Generator) -> float:
    return -1.0 if rng.random() < 0.6 else 0.8


def _streak(picture: np.ndarray, rng: Generator) -> None:
    """A long, soft stripe along an axis, as from a blocked nozzle or a lost thread."""
    width, length = spread(rng, 1.5, 12), spread(rng, 0.2, 2) * _side(picture)
    turn = np.exp(1j * (rng.integers(2) * np.pi / 2 + rng.normal(0, 0.05)))
    corners = (np.array([-1, 1, 1, -1]) * length + 1j * np.array([-1, -1, 1, 1]) * width) * turn / 2
    mask = _filled(picture, _anywhere(picture, rng) + corners.view(float).reshape(-1, 2))
    mask = cv2.GaussianBlur(mask, (0, 0), 0.4 + width / 5)
    if rng.random() < 0.4:
        _refinish(picture, rng, mask)
    _shade(picture, mask, _either_way(rng) * _visible(picture, rng, width, (8, 30)))


def _fleck(picture: np.ndarray, rng: Generator) -> None:
    radius = spread(rng, 1.2, 4)
    mask = cv2.GaussianBlur(_blob(picture, rng, _anywhere(picture, rng), radius), (0, 0), 0.7)
    _shade(picture, mask, _either_way(rng) * _visible(picture, rng, 2 * radius, (14, 40)))


def _slip(picture: np.ndarray, rng: Generator) -> None:
    """A patch whose texture runs the wrong way."""
    side = min(picture.shape[:2])
    centre, radius = rng.uniform(0.2, 0.8, 2) * side, spread(rng, 0.04, 0.2) * side
    mask = cv2.GaussianBlur(_blob(picture, rng, centre, radius), (0, 0), 1)
    turn = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(30, 150), spread(rng, 1.3, 3))
    turned = cv2.warpAffine(picture, turn, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    picture += mask[..., None] * (turned.reshape(picture.shape) - picture)
    _shade(picture, mask, _mostly_dark(rng) * _visible(picture, rng, 8, (4, 15)))
