"""A tile's mean colour in CIELAB, and the difference between two colours."""

import cv2
import numpy as np
from colorzero.deltae import ciede2000
from colorzero.types import Lab

from edge.terms.lots import Profile, Triple

RIM = 0.05
"""The share of each side that is left out: bevels and slivers of belt are no shade."""
_SIDE = 48
_LONGEST_PX = 32_000
"""`remap` takes no longer picture."""
# A golden-ratio lattice. A square one would fall in step with a printed pattern.
_NUMBERS = np.arange(_SIDE * _SIDE) + 0.5
_LATTICE = np.array([_NUMBERS * (5**0.5 - 1) / 2 % 1, _NUMBERS / _NUMBERS.size], np.float32)
_ACROSS, _DOWN = (RIM + (1 - 2 * RIM) * _LATTICE).reshape(2, _SIDE, _SIDE)

SRGB_TO_XYZ = np.array([[0.1484, 0.3993, 0.4523], [0.0606, 0.7169, 0.2225], [0.8654, 0.1177, 0.0169]])
"""From linear B, G and R to shares of the D50 white."""
_KNEE = 6 / 29


class Colorimeter:
    """With no profile, it takes the camera for an ideal sRGB one."""

    def __init__(self, profile: Profile | None = None) -> None:
        self._table = linear_table(profile).astype(np.float32)[None]
        self._to_xyz = np.array(profile.to_xyz) if profile else SRGB_TO_XYZ

    def __call__(self, tile: np.ndarray) -> Triple:
        """Light is averaged, not pixel values, as it is by an eye that stands back from a pattern."""
        linear = cv2.mean(cv2.LUT(sample(tile), self._table))[:3]
        return to_lab((self._to_xyz @ linear).tolist())


def sample(tile: np.ndarray) -> np.ndarray:
    """2,304 pixels in B, G and R, spread evenly over a tile of any size."""
    step = 1 + max(tile.shape) // _LONGEST_PX
    tile = tile[::step, ::step]
    height, width = tile.shape[:2]
    pixels = cv2.remap(tile, _ACROSS * (width - 1), _DOWN * (height - 1), cv2.INTER_NEAREST)
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)


def difference(first: Triple, second: Triple) -> float:
    return float(ciede2000(Lab(*first), Lab(*second)))


def linear_table(profile: Profile | None) -> np.ndarray:
    """(256, 3): the light that each level of B, G and R stands for."""
    levels = np.arange(256.0)
    if not profile:
        return from_srgb(np.column_stack([levels] * 3))
    curves = []
    for readings, greys in zip(profile.readings, profile.greys, strict=True):
        slope = (greys[-1] - greys[-2]) / (readings[-1] - readings[-2])
        top = greys[-1] + slope * (255 - readings[-1])
        curves.append(np.interp(levels, (0, *readings, 255), (0, *greys, top)))
    return from_srgb(np.column_stack(curves))


def from_srgb(levels: np.ndarray) -> np.ndarray:
    shares = levels / 255
    return np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)


def to_srgb(light: np.ndarray) -> np.ndarray:
    light = np.maximum(light, 0)
    return 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, light * 12.92)


def to_lab(xyz: list[float]) -> Triple:
    x, y, z = (share ** (1 / 3) if share > _KNEE**3 else share / (3 * _KNEE**2) + 4 / 29 for share in xyz)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def to_xyz(labs: np.ndarray) -> np.ndarray:
    """For rows of L*, a* and b*."""
    roots = (labs[:, :1] + 16) / 116 + labs[:, [1, 0, 2]] * (1 / 500, 0, -1 / 200)
    return np.where(roots > _KNEE, roots**3, 3 * _KNEE**2 * (roots - 4 / 29))
