"""A defect as a verdict lists it, and a tile's measured sides."""

from typing import Literal, get_args

import msgspec

Zone = Literal["face", "edge", "corner"]
ZONES: tuple[Zone, ...] = get_args(Zone)
LEFT_OUT: Literal["left out"] = "left out"
ZONE_WORDS = {
    "face": "on the face",
    "edge": "at the edge",
    "corner": "at a corner",
    LEFT_OUT: "in an area left out",
}
EDGE_SHARE = 0.05
"""Of each side: how far the edge reaches in, unless the rules say."""
MOST_DEFECTS = 32
"""On one tile. One with more is never passed by a rule."""

Shares = tuple[float, float, float, float]
"""Left, top, right and bottom, from 0 to 1."""


class Defect(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    score: float
    """From 0.5 to 1: how far it stands above what good tiles show."""
    box: tuple[int, int, int, int]
    """Left, top, right and bottom in the picture that was given. Right and bottom lie just outside."""
    length_px: float
    """Between its two furthest points."""
    area_px: int
    zone: Zone | Literal["left out"]
    on_tile: Shares
    """Its box on the straightened tile."""
    length_mm: float | None = None
    area_mm2: float | None = None
    inset_mm: tuple[float, float] | None = None
    """From the nearer side of the tile, across the picture and down it."""

    @property
    def middle(self) -> tuple[float, float]:
        left, top, right, bottom = self.on_tile
        return (left + right) / 2, (top + bottom) / 2

    @property
    def words(self) -> str:
        length = f"{self.length_px:.0f} pixels" if self.length_mm is None else f"{amount(self.length_mm)} mm"
        return f"{self.kind}, {length}, {ZONE_WORDS[self.zone]}"


class Size(msgspec.Struct, frozen=True):
    width_mm: float
    length_mm: float
    squareness_mm: float
    """The difference between the diagonals."""


class Marking(msgspec.Struct, frozen=True):
    """A box that a person has drawn around a defect, or has confirmed."""

    kind: str
    box: Shares

    def __post_init__(self) -> None:
        left, top, right, bottom = self.box
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError("a mark lies outside its picture")


def with_label(kinds: list[str], label: str) -> list[str]:
    """Of a tile's marks, the surest first. It takes the tile's label, if no other has it."""
    return [label, *kinds[1:]] if kinds and label not in kinds else kinds


def amount(value: float) -> str:
    """Sizes are rounded to hundredths when they are measured, so these are the digits that a rule compares."""
    return f"{value:.2f}".rstrip("0").rstrip(".")


def insets(on_tile: Shares) -> tuple[float, float]:
    left, top, right, bottom = on_tile
    return min(left, 1 - right), min(top, 1 - bottom)


def zone_of(inset: tuple[float, float], edge: float = EDGE_SHARE) -> Zone:
    """A defect is in the outermost zone that its box reaches."""
    return ZONES[(inset[0] < edge) + (inset[1] < edge)]
