"""Picture-to-picture steps, in 8 bits on OpenCV's vectorised calls.

Most filters compare shifted views of one padded picture, which costs a tenth of a convolution.
A direction is a step (dx, dy) in pixels. A map is a contiguous uint8 array, brighter where there
is more of what it looks for.
"""

from functools import cache
from math import atan2, cos, sin

import cv2
import numpy as np

Direction = tuple[int, int]

PAD = 6
SMALLEST_SIDE = 16
THUMBNAIL_SIDE = 64
# Plain INTER_LINEAR rounds differently on ARM, which moves scores between workstation and Pi.
_LINEAR = cv2.INTER_LINEAR_EXACT


def grey(tile: np.ndarray) -> np.ndarray:
    return tile if tile.ndim == 2 else cv2.cvtColor(tile, cv2.COLOR_BGR2GRAY)


def halve(picture: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block. A side is left alone once it would fall under `SMALLEST_SIDE`."""
    height, width = picture.shape[:2]
    down, across = 1 + (height >= 2 * SMALLEST_SIDE), 1 + (width >= 2 * SMALLEST_SIDE)
    # OpenCV is twenty times faster when the sizes divide exactly.
    even = picture[: height - height % down, : width - width % across]
    return cv2.resize(even, (width // across, height // down), interpolation=cv2.INTER_AREA)


def thumbnail(picture: np.ndarray) -> np.ndarray:
    while min(picture.shape[:2]) >= 2 * THUMBNAIL_SIDE:
        picture = halve(picture)
    return cv2.resize(picture, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=_LINEAR)


def sample(tile: np.ndarray) -> np.ndarray:
    """A thumbnail from 16 pixels of each block: enough for colour, at a price that does not grow."""
    return halve(cv2.resize(tile, (2 * THUMBNAIL_SIDE, 2 * THUMBNAIL_SIDE), interpolation=_LINEAR))


def has_colour(tile: np.ndarray) -> bool:
    return tile.ndim == 3 and bool(np.ptp(sample(tile), axis=2).any())


def level(picture: np.ndarray) -> float:
    return cv2.norm(picture, cv2.NORM_L1) / picture.size


def logs(picture: np.ndarray, mean_level: float) -> np.ndarray:
    """84 ln(pixel / mean + 0.2) + 135. It does not change with exposure."""
    return cv2.LUT(picture, _log_table(round(mean_level)))


def contrast(picture: np.ndarray, mean_level: float) -> np.ndarray:
    """The `logs`, padded by reflection."""
    return cv2.copyMakeBorder(logs(picture, mean_level), PAD, PAD, PAD, PAD, cv2.BORDER_REFLECT_101)


@cache
def _log_table(mean_level: int) -> np.ndarray:
    table = 84 * np.log(np.arange(256) / max(mean_level, 1) + 0.2) + 135
    return np.clip(np.rint(table), 0, 255).astype(np.uint8)


def _at(padded: np.ndarray, dx: int = 0, dy: int = 0) -> np.ndarray:
    return padded[PAD + dy : dy - PAD or None, PAD + dx : dx - PAD or None]


def _sides(padded: np.ndarray, direction: Direction, reach: int) -> tuple[np.ndarray, np.ndarray]:
    dx, dy = direction[0] * reach, direction[1] * reach
    return _at(padded, dx, dy), _at(padded, -dx, -dy)


def grain(picture: np.ndarray) -> Direction:
    """The diagonal along which the picture changes least, so that mirrored veins measure alike."""
    falling = cv2.norm(picture[1:, 1:], picture[:-1, :-1], cv2.NORM_L1)
    rising = cv2.norm(picture[1:, :-1], picture[:-1, 1:], cv2.NORM_L1)
    return (1, 1) if falling <= rising else (1, -1)


def grain_angle(padded: np.ndarray) -> float:
    """The exact direction of least change, in radians, from the whole picture's structure tensor."""
    slope_x, slope_y = slope(padded, (1, 0)), slope(padded, (0, 1))
    xx, yy = cv2.norm(slope_x, cv2.NORM_L2SQR), cv2.norm(slope_y, cv2.NORM_L2SQR)
    xy = (xx + yy - cv2.norm(slope_x, slope_y, cv2.NORM_L2SQR)) / 2
    return atan2(-2 * xy, yy - xx) / 2


def along(angle: float) -> Direction:
    """A step of about four pixels."""
    return round(4 * cos(angle)), round(4 * sin(angle))


def smooth(padded: np.ndarray) -> np.ndarray:
    return cv2.blur(padded, (3, 3))


def slope(padded: np.ndarray, direction: Direction) -> np.ndarray:
    """Signed, in 16 bits, along an axis."""
    return cv2.Sobel(_at(padded), cv2.CV_16S, *direction)


def off_grain(slope_x: np.ndarray, slope_y: np.ndarray, angle: float) -> np.ndarray:
    """The change along the grain: whatever interrupts a surface's veins or machining marks."""
    return cv2.convertScaleAbs(cv2.addWeighted(slope_x, cos(angle), slope_y, sin(angle), 0), alpha=0.5)


def against_texture(found: np.ndarray, texture: np.ndarray) -> np.ndarray:
    """16 times a softened map over the texture around it: a flaw counts for more on a calm surface."""
    return cv2.divide(found, cv2.add(cv2.blur(texture, (7, 7)), 4), scale=16)


def crosswise(direction: Direction) -> Direction:
    return direction[1], -direction[0]


def edge(padded: np.ndarray, direction: Direction) -> np.ndarray:
    return cv2.absdiff(*_sides(padded, direction, 1))


def valley(padded: np.ndarray, direction: Direction, reach: int) -> np.ndarray:
    """How much darker a pixel is than both of its neighbours at `reach`."""
    return cv2.subtract(cv2.min(*_sides(padded, direction, reach)), _at(padded))


def ridge(padded: np.ndarray, direction: Direction, reach: int) -> np.ndarray:
    """How much lighter a pixel is than both of its neighbours at `reach`."""
    return cv2.subtract(_at(padded), cv2.max(*_sides(padded, direction, reach)))


def both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.min(first, second)


def either(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.max(first, second)


def excess(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.subtract(first, second)


def lasting(found: np.ndarray, direction: Direction) -> np.ndarray:
    """What a map holds for five pixels on end, at right angles to `direction`."""
    return cv2.erode(found, _stroke(crosswise(direction)))


@cache
def _stroke(direction: Direction) -> np.ndarray:
    dx, dy = direction
    if dx and dy:
        return np.eye(5, dtype=np.uint8)[:: dx * dy].copy()
    return np.ones((5, 1) if dy else (1, 5), np.uint8)


def soften(found: np.ndarray) -> np.ndarray:
    """Four times the local mean, at half the size: lone pixels fade and patches stay."""
    doubled = cv2.add(found, found)
    return halve(cv2.pyrDown(cv2.add(doubled, doubled))) if min(found.shape) >= 32 else doubled


def twist(padded: np.ndarray) -> np.ndarray:
    """|d²/dx dy|: corners and slanted outlines, blind to anything that runs along an axis."""
    return cv2.convertScaleAbs(cv2.Sobel(_at(padded), cv2.CV_16S, 1, 1))


def surroundings(padded: np.ndarray) -> np.ndarray:
    return _at(cv2.blur(padded, (2 * PAD + 1, 2 * PAD + 1)))


def darker(padded: np.ndarray, around: np.ndarray) -> np.ndarray:
    return cv2.subtract(around, _at(padded))


def lighter(padded: np.ndarray, around: np.ndarray) -> np.ndarray:
    return cv2.subtract(_at(padded), around)


def _oriented(direction: Direction, along: int, across: int) -> tuple[int, int]:
    """An OpenCV size that is `along` long in an axis's `direction`."""
    return (along, across) if direction[0] else (across, along)


def long_edge(slopes: np.ndarray, direction: Direction) -> np.ndarray:
    """A step in `direction`, averaged with its sign along 21 pixels, so that texture cancels."""
    return cv2.convertScaleAbs(cv2.blur(slopes, _oriented(direction, 1, 21)), alpha=2)


def texture_step(softened: np.ndarray, direction: Direction) -> np.ndarray:
    """How fast the log of a softened map changes in `direction`."""
    energy = cv2.boxFilter(softened, cv2.CV_32F, _oriented(direction, 3, 7))
    return cv2.convertScaleAbs(cv2.Sobel(cv2.log(energy + 2), -1, *direction), alpha=30)


def streaks(padded: np.ndarray, direction: Direction) -> np.ndarray:
    """Signed profiles of the marks that run in `direction`, one row for each band of 8 pixels."""
    upright = _at(padded) if direction[1] else cv2.transpose(_at(padded))
    bands = len(upright) // 8
    sums = np.add.reduce(upright[: bands * 8].reshape(bands, 8, -1), 1, np.int16)
    return cv2.subtract(sums[:, 2:], sums[:, :-2]) if bands >= 6 else np.zeros((6, 16), np.int16)


def streak_break(profiles: np.ndarray, direction: Direction, relative: bool) -> np.ndarray:
    """Where the marks of one band fail to go on two bands later, as at a regrind or a repair."""
    before, after = profiles[:-2], profiles[2:]
    change = cv2.blur(halve(cv2.convertScaleAbs(cv2.subtract(before, after))), (15, 1))
    if relative:
        shared = cv2.blur(halve(cv2.convertScaleAbs(cv2.add(before, after))), (15, 1))
        change = cv2.divide(change, cv2.add(shared, 4), scale=64)
    return change if direction[1] else cv2.transpose(change)


def colours(small_tile: np.ndarray) -> np.ndarray:
    """CIELAB, as OpenCV scales it to 8 bits."""
    bgr = small_tile if small_tile.ndim == 3 else cv2.cvtColor(small_tile, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)


def channel(picture: np.ndarray, index: int) -> np.ndarray:
    return cv2.extractChannel(picture, index)


def above_mean(picture: np.ndarray) -> np.ndarray:
    return cv2.subtract(picture, level(picture))


def below_mean(picture: np.ndarray) -> np.ndarray:
    return cv2.subtract(level(picture), picture)


def opponent(tile: np.ndarray, warm: bool) -> np.ndarray:
    """Red against blue (`warm`), or green against both, around 128 and padded like `contrast`."""
    if tile.ndim == 2:
        return np.full(np.add(tile.shape, 2 * PAD), 128, np.uint8)
    blue, green, red = cv2.split(tile)
    more, less = (red, blue) if warm else (green, cv2.addWeighted(red, 0.5, blue, 0.5, 0))
    # Doubled about the tile's own mean, which keeps strong glazes in range.
    plane = cv2.addWeighted(more, 2, less, -2, 128 - round(2 * (level(more) - level(less))))
    return cv2.copyMakeBorder(plane, PAD, PAD, PAD, PAD, cv2.BORDER_REFLECT_101)
