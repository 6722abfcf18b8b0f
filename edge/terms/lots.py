"""What a model stores of its shade lots, and what a calibration stores of the camera's colours."""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

NO_LOT = "none"
"""The lot of a good tile that is near none."""
MOST_LOTS = 16
MOST_TOLERANCE = 50

_Term = Annotated[float, Meta(ge=-500, le=500)]
Triple = tuple[_Term, _Term, _Term]
_Greys = Annotated[tuple[Annotated[float, Meta(gt=0, lt=255)], ...], Meta(min_length=2, max_length=16)]


class Profile(Struct, frozen=True):
    """From one camera's pixels to CIE XYZ, as fitted to a colour chart."""

    greys: tuple[_Greys, _Greys, _Greys]
    """B, G and R of the chart's greys, darkest first, as an ideal sRGB camera would read them."""
    readings: tuple[_Greys, _Greys, _Greys]
    """What this camera read there."""
    to_xyz: tuple[Triple, Triple, Triple]
    """From linear B, G and R to X, Y and Z, each as a share of white's."""

    def __post_init__(self) -> None:
        for levels in (*self.greys, *self.readings):
            if len(levels) != len(self.greys[0]) or any(a >= b for a, b in pairwise(levels)):
                raise ValueError("the greys of the colour chart do not rise")


class Shades(Struct, frozen=True):
    lots: Annotated[dict[str, Triple], Meta(min_length=1, max_length=MOST_LOTS)]
    """L*, a* and b* of each lot."""
    tolerance: Annotated[float, Meta(gt=0, le=MOST_TOLERANCE)]
    profile: Profile | None = None

    @property
    def unit(self) -> str:
        """Without a chart the formula is the same, but the colours that go into it are the camera's guess."""
        return "CIEDE2000" if self.profile else "camera units"
