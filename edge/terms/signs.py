"""What is watched on each tile, and what a change in it points to."""

from math import exp, inf
from typing import Literal

from msgspec import Struct

from edge.terms.lots import Triple

Cause = Literal["light", "lens", "product"]

GRID = 5
LEAST_SHIFT = 0.04
"""Features are logs, so this is 4%. For a tint it is 0.4 in a* or b*."""


class Sign(Struct, frozen=True, array_like=True):
    words: str
    unit: Literal["log", "tens", "lab", ""] = ""
    causes: tuple[Cause, Cause] | None = None
    """What a fall and a rise point to. None if it does not tell."""
    least: float = LEAST_SHIFT
    """A smaller shift does not matter, however sure it is."""
    usual: tuple[float, float] = (-inf, inf)
    margins: tuple[float, float] = (inf, inf)
    """A typical tile this far below or above `usual` is drift, even on a line that started like that."""
    faint: float = 0.5
    """The share of `least` that is enough to tell the cause of an alarm."""

    def tell(self, shift: float, since: str) -> str:
        way = "higher" if shift > 0 else "lower"
        if not self.unit:
            return f"The model measures `{self.words}` {way} than {since}."
        sizes = {"log": f"{abs(exp(min(shift, 9)) - 1):.0%}", "tens": f"{abs(shift) * 10:.1f}"}
        return f"{self.words} is {sizes.get(self.unit, f'{abs(shift):.1f}')} {way} than {since}."


class Signs(Struct, frozen=True):
    """One for each of a verdict's features, then its cells, then any offset from its lot in L*, a*, b*."""

    signs: tuple[Sign, ...] = ()
    threshold: float = 1.0
    """A tile that scores this or more is taken for defective, and left out."""
    lots: tuple[Triple, ...] = ()
