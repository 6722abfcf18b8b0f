"""Fits a camera's colours to a picture of a 24-patch ColorChecker Classic."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.calibrate.patches import read_patches
from edge.model.colour import SRGB_TO_XYZ, difference, linear_table, to_lab, to_srgb, to_xyz
from edge.terms.errors import TilegateError
from edge.terms.lots import Profile

# fmt: off
PATCHES = np.array([
    (37.54, 14.37, 14.92), (64.66, 19.27, 17.50), (49.32, -3.82, -22.54),
    (43.46, -12.74, 22.72), (54.94, 9.61, -24.79), (70.48, -32.26, -0.37),
    (62.73, 35.83, 56.50), (39.43, 10.75, -45.17), (50.57, 48.64, 16.67),
    (30.10, 22.54, -20.87), (71.77, -24.13, 58.19), (71.51, 18.24, 67.37),
    (28.37, 15.42, -49.80), (54.38, -39.72, 32.27), (42.43, 51.05, 28.62),
    (81.80, 2.67, 80.41), (50.63, 51.28, -14.12), (49.57, -29.71, -28.32),
    (95.19, -1.03, 2.93), (81.29, -0.57, 0.44), (66.89, -0.75, -0.06),
    (50.76, -0.13, 0.14), (35.63, -0.46, -0.48), (20.64, 0.07, -0.46),
])
"""X-Rite's L*, a* and b* under D50, for charts made since November 2014. The last six are grey."""
# fmt: on
FIRST_GREY = 18
CLIPPED = 252
MOST_CLIPPED = 5
LEAST_GREYS = 4
MOST_MEAN_MISS = 4.0


class Fit(NamedTuple):
    profile: Profile
    misses: list[float]
    """CIEDE2000 from the chart's own values, for each patch that was used."""

    @property
    def words(self) -> str:
        return (
            f"{len(self.misses)} patches now read {np.mean(self.misses):.1f} CIEDE2000 from their true "
            f"colours on average, and {max(self.misses):.1f} at worst."
        )


def fit_chart(picture: np.ndarray) -> Fit:
    """A curve for each channel from the greys, then one matrix from all patches."""
    if picture.ndim != 3:
        raise TilegateError("The picture of the chart is grey. Take it in colour.")
    xyz = to_xyz(PATCHES)
    ideal = to_srgb(xyz @ np.linalg.inv(SRGB_TO_XYZ).T)
    read = _upright(read_patches(picture), ideal)
    # A line that is exposed for dark tiles clips the white patch, and needs no such white.
    used = read.max(axis=1) < CLIPPED
    if (~used).sum() > MOST_CLIPPED:
        raise TilegateError("Much of the chart is too bright to read. Lower exposure_us, or avoid the glare.")
    greys = [patch for patch in range(len(PATCHES) - 1, FIRST_GREY - 1, -1) if used[patch]]
    if len(greys) < LEAST_GREYS or (np.diff(read[greys], axis=0, prepend=0) < 1).any():
        raise TilegateError("The chart's greys cannot be told apart. Change exposure_us, or avoid the glare.")
    curves = Profile(_rows(ideal[greys].T), _rows(read[greys].T), _rows(SRGB_TO_XYZ))
    table = linear_table(curves)
    linear = np.column_stack([np.interp(read[used, n], range(256), table[:, n]) for n in range(3)])
    # Each miss is weighted by the slope of CIELAB's cube root, or bright patches would decide alone.
    to_shares = np.array(
        [
            np.linalg.lstsq(linear / true[:, None] ** (2 / 3), true ** (1 / 3), rcond=None)[0]
            for true in xyz[used].T
        ]
    )
    misses = [
        difference(to_lab(seen), true)
        for seen, true in zip((linear @ to_shares.T).tolist(), PATCHES[used].tolist(), strict=True)
    ]
    if np.mean(misses) > MOST_MEAN_MISS:
        raise TilegateError(
            f"The patches stay {np.mean(misses):.1f} CIEDE2000 from a ColorChecker Classic's, on average. "
            "Use that chart, under even, white light, and calibrate `flat` first."
        )
    return Fit(replace(curves, to_xyz=_rows(to_shares)), misses)


def _upright(grid: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The patches in the chart's order, whichever way round it lies."""
    ways = [grid[::down, ::across].reshape(-1, 3) for down in (1, -1) for across in (1, -1)]
    return max(ways, key=lambda way: float((way * expected).sum()))


def _rows(matrix: np.ndarray) -> tuple:
    return tuple(map(tuple, matrix.round(5).tolist()))
