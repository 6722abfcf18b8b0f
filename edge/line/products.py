"""The product that is coming past the photo-eye, and the lengths of those that may still lie on the belt."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from edge.config.line import BeltSettings
from edge.config.recipe import for_product, product_of
from edge.line.routing import Routing
from edge.terms.messages import Recipe

if TYPE_CHECKING:
    from edge.config import Config


class Product(NamedTuple):
    name: str
    settings: str
    """As `Recipe.product` has them."""
    belt: BeltSettings
    routing: Routing
    lanes: str
    """The routing as the journal stores it. Empty if it is the line's own."""

    @classmethod
    def of(cls, line: Config, recipe: Recipe) -> Product:
        config = for_product(line, recipe.name, product_of(recipe.product))
        routing = Routing.of(config.gates)
        lanes = "" if routing == Routing.of(line.gates) else msgspec.json.encode(routing).decode()
        return cls(recipe.name, recipe.product, config.belt, routing, lanes)

    def is_of(self, recipe: Recipe) -> bool:
        return (self.name, self.settings) == (recipe.name, recipe.product)


class Products:
    """A tile that nobody saw may have any of `lengths_mm`, so each rule takes the one that is safest."""

    def __init__(self, line: Config, recipe: Recipe, left_mm: tuple[float, ...]) -> None:
        """Tiles of the lengths `left_mm` may have been left on the belt."""
        self._line, self._settled_mm = line, line.settled_mm
        self._ended_mm = dict.fromkeys(left_mm, -inf)
        """For each earlier length, the belt's position when the last such tile could have tripped the photo-eye."""
        self.coming = Product.of(line, recipe)
        self._count()

    def change(self, recipe: Recipe, position_mm: float) -> None:
        self._ended_mm[self.coming.belt.tile_length_mm] = position_mm
        self.coming = Product.of(self._line, recipe)
        self._count()

    def forget(self, position_mm: float, trusted_mm: float) -> None:
        """Drops the lengths that have left the belt. Before `trusted_mm`, it may have been standing."""
        for length_mm, ended_mm in [*self._ended_mm.items()]:
            if max(ended_mm, trusted_mm) + self.settled_mm(length_mm) < position_mm:
                del self._ended_mm[length_mm]
                self._count()

    def longer_mm(self, length_mm: float) -> float:
        """How much further such a tile reaches from its middle than the line's own."""
        return (length_mm - self._line.belt.tile_length_mm) / 2

    def settled_mm(self, length_mm: float) -> float:
        """As `Config.settled_mm`, for a tile of any length. It may be a little more."""
        longer_mm = self.longer_mm(length_mm)
        # Its middle is further behind, the tile is longer, and a flap holds longer or a sensor sees it later.
        return self._settled_mm + longer_mm + 2 * longer_mm + abs(longer_mm)

    def _count(self) -> None:
        self.lengths_mm = tuple(sorted({self.coming.belt.tile_length_mm, *self._ended_mm}))
        self.least_mm, self.most_mm = self.lengths_mm[0], self.lengths_mm[-1]
