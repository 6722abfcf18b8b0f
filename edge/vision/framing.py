"""Whether a model's picture files show belt, and their depth: decided once, from all that it was trained on."""

from collections.abc import Sequence
from math import prod
from typing import Self

from msgspec import Struct

BELT_SHARE = 2 / 3
"""A set shows belt if a tile can be cut out of so many of its pictures."""
SLACK = 1.05

Shape = tuple[int, ...]


class Framing(Struct, frozen=True):
    belt: bool
    least_px: int
    most_px: int
    """The areas of its smallest and largest tile."""
    bits: int = 16
    """That are in use, of a 16-bit picture."""

    @classmethod
    def of(cls, pictures: Sequence[Shape], tiles: Sequence[Shape | None], bits: int = 16) -> Self:
        """`tiles` are as guessed from each picture alone: None where no whole one was seen."""
        pairs = [(picture, tile) for picture, tile in zip(pictures, tiles, strict=True) if tile]
        cut_out = [tile for picture, tile in pairs if tile != picture]
        belt = len(cut_out) >= BELT_SHARE * len(pictures)
        shapes = cut_out if belt else [tile for picture, tile in pairs if tile == picture]
        areas = [prod(shape[:2]) for shape in shapes] or [0]
        return cls(belt, min(areas), max(areas), bits)

    def is_cropped(self, shape: Shape) -> bool:
        """A frame around a tile is larger than the tile, so either kind of model can be given the other kind."""
        area = prod(shape[:2])
        return area <= self.most_px * SLACK and not (self.belt and area < self.least_px / SLACK)
