"""Draws synthetic ceramic tiles. They exercise the product and prove nothing about its accuracy."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from pathlib import Path

import cv2
import numpy as np

GLAZE_BGR = np.array([168.0, 190.0, 204.0], np.float32)
BELT_LEVEL = 28


def draw_tile(
    kind: str, rng: np.random.Generator, size: tuple[int, int] = (256, 256), faces: int = 0
) -> np.ndarray:
    """A tile of `size` (width, height), cropped to its edges: `good`, or one of `DEFECTS`.

    With `faces`, it is printed with one of so many veined patterns, a little out of register, either way round.
    """
    width, height = size
    clouds = cv2.resize(rng.normal(0, 2.0, (6, 6)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    grain = cv2.GaussianBlur(rng.standard_normal((height, width), np.float32), (0, 0), 0.8) * 7
    glaze = GLAZE_BGR * rng.uniform(0.97, 1.03) + rng.normal(0, 0.8, 3)
    tile = (clouds + grain)[..., None] + glaze.astype(np.float32)
    if faces:
        move = np.c_[np.eye(2), rng.uniform(-1.5, 1.5, 2)]
        veins = cv2.warpAffine(
            _veins(int(rng.integers(faces)), size), move, size, borderMode=cv2.BORDER_REFLECT
        )
        _paint(tile, np.rot90(veins, 2 * int(rng.integers(2))), GLAZE_BGR * 0.35, 0.6)
    if kind != "good":
        DEFECTS[kind](tile, rng)
    return np.clip(np.rint(tile), 0, 255).astype(np.uint8)


def on_belt(
    tile: np.ndarray,
    size: tuple[int, int],
    rng: np.random.Generator,
    *,
    turn_deg: float = 0.0,
    shift_px: tuple[float, float] = (0.0, 0.0),
    belt_level: int = BELT_LEVEL,
) -> np.ndarray:
    """A camera frame of `size` (width, height) with the tile near its middle."""
    middle = (np.array(tile.shape[1::-1]) - 1) / 2
    move = cv2.getRotationMatrix2D(tuple(middle), turn_deg, 1.0)
    move[:, 2] += np.rint((np.array(size) - 1) / 2 - middle) + shift_px
    belt = np.clip(belt_level + 2 * rng.standard_normal(size[::-1], np.float32), 0, 255).astype(np.uint8)
    frame = cv2.cvtColor(belt, cv2.COLOR_GRAY2BGR) if tile.ndim == 3 else belt
    return cv2.warpAffine(tile, move, size, dst=frame, borderMode=cv2.BORDER_TRANSPARENT)


def write_tiles(
    folder: Path,
    counts: dict[str, int],
    seed: int,
    size: tuple[int, int] = (256, 256),
    faces: int = 0,
    masks: bool = False,
) -> None:
    """Class folders of PNG files, `counts[kind]` in each; and if asked, `masks/KIND` for defects that have a place."""
    rng = np.random.default_rng(seed)
    for kind, count in counts.items():
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            name, flawless = f"synthetic-{number:04}.png", deepcopy(rng)
            tile = draw_tile(kind, rng, size, faces)
            (folder / kind / name).write_bytes(cv2.imencode(".png", tile)[1].tobytes())
            if masks and kind not in ("good", "off-shade"):
                change = cv2.absdiff(tile, draw_tile("good", flawless, size, faces)).max(axis=2)
                mask = (change > change.max() // 3).view(np.uint8) * 255
                (folder / "masks" / kind).mkdir(parents=True, exist_ok=True)
                (folder / "masks" / kind / name).write_bytes(cv2.imencode(".png", mask)[1].tobytes())


@cache
def _veins(face: int, size: tuple[int, int]) -> np.ndarray:
    """Dark lines and specks of a print, as strong as the defects that must be told from them."""
    rng = np.random.default_rng(face)
    veins = np.zeros(size[::-1], np.uint8)
    for _ in range(7):
        headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 30))
        path = np.cumsum(np.c_[np.cos(headings), np.sin(headings)], axis=0) * min(size) / 30
        path += rng.uniform(0, 1, 2) * size - path[15]
        cv2.polylines(
            veins, [path.astype(np.int32)], False, int(rng.integers(140, 256)), int(rng.integers(1, 4))
        )
    for _ in range(8):
        cv2.circle(
            veins, (rng.uniform(0, 1, 2) * size).astype(int).tolist(), int(rng.integers(1, 4)), 255, -1
        )
    return cv2.GaussianBlur(veins, (0, 0), 0.5)


def _somewhere(tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.1, 0.9, 2) * tile.shape[1::-1]


def _blank(tile: np.ndarray) -> np.ndarray:
    return np.zeros(tile.shape[:2], np.uint8)


def _paint(tile: np.ndarray, mask: np.ndarray, colour: np.ndarray, strength: float) -> None:
    tile += (colour - tile) * (mask * np.float32(strength / 255))[..., None]


def _crack(tile: np.ndarray, rng: np.random.Generator) -> None:
    """A wandering line, one pixel wide and 50 to 150 long."""
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.3, 10))
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * rng.uniform(5, 15)
    path = np.cumsum(steps, axis=0)
    path += _somewhere(tile, rng) - path.mean(axis=0)
    mask = cv2.polylines(_blank(tile), [np.rint(path).astype(np.int32)], False, 255, 1)
    _paint(tile, mask, GLAZE_BGR * 0.3, rng.uniform(0.4, 0.8))


def _pinhole(tile: np.ndarray, rng: np.random.Generator) -> None:
    """A dark dot, three pixels across."""
    x, y = _somewhere(tile, rng).astype(int)
    mask = _blank(tile)
    mask[y - 1 : y + 2, x - 1 : x + 2] = [[140, 255, 140], [255, 255, 255], [140, 255, 140]]
    _paint(tile, mask, GLAZE_BGR * 0.3, rng.uniform(0.4, 0.8))


def _chip(tile: np.ndarray, rng: np.random.Generator) -> None:
    """Glaze knocked off an edge or a corner, showing the red body."""
    place = np.array([rng.choice([0, 1, rng.uniform()]), rng.integers(2)])
    centre = rng.permutation(place) * tile.shape[1::-1]
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    radii = rng.uniform(0.7, 1.3, 9) * rng.uniform(0.04, 0.09) * min(tile.shape[:2])
    outline = centre + np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    mask = cv2.fillPoly(_blank(tile), [np.rint(outline).astype(np.int32)], 255)
    _paint(tile, mask, np.array([70.0, 90.0, 140.0]), 0.9)


def _stain(tile: np.ndarray, rng: np.random.Generator) -> None:
    """A soft brown blot."""
    radii = rng.uniform(0.04, 0.12, 2) * min(tile.shape[:2])
    box = (tuple(_somewhere(tile, rng)), tuple(2 * radii), rng.uniform(0, 180))
    mask = cv2.GaussianBlur(cv2.ellipse(_blank(tile), box, 255, -1), (0, 0), radii.min() / 3)
    _paint(tile, mask, np.array([60.0, 110.0, 150.0]), rng.uniform(0.25, 0.5))


def _off_shade(tile: np.ndarray, rng: np.random.Generator) -> None:
    """The whole glaze, warmer or cooler."""
    tile += np.array([-1.0, 0.0, 0.7]) * rng.uniform(8, 16) * rng.choice([-1, 1])


DEFECTS: dict[str, Callable[[np.ndarray, np.random.Generator], None]] = {
    "crack": _crack,
    "chip": _chip,
    "pinhole": _pinhole,
    "stain": _stain,
    "off-shade": _off_shade,
}
