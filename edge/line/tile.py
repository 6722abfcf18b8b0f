"""One tile on the belt, as the controller knows it."""

from dataclasses import dataclass

from edge.line.products import Product
from edge.terms.messages import Judged, Ready, Shadowed
from edge.terms.verdict import Verdict


@dataclass(slots=True, eq=False)
class TrackedTile:
    number: int
    lead_mm: float
    """The belt's position when the leading edge tripped the photo-eye. Messages name the tile by it."""
    at_ns: int
    product: Product
    middle_mm: float
    """Its place: see `doubts`."""
    awaited: bool = False
    """It came while vision was still changing to its product."""
    measured: bool = False
    """Its trailing edge has been seen too."""
    placed: bool = True
    """Its length and the belt's speed were as they should be, so it is where we think."""
    adrift: bool = False
    """It could be anywhere along the belt, so no pulse is aimed at it. It is left to the sweep."""
    cause: str = ""
    """Why it is rejected whatever its verdict."""
    judged: Judged | None = None
    judged_by: Ready | None = None
    spare_ms: float | None = None
    shadowed: Shadowed | None = None
    state: str = ""
    """The line's state when its gate was chosen. Empty until then."""
    gate: str = ""
    fired: bool = False
    confirmed: bool = False
    """Its lane's sensor has seen it."""
    mishap: str = ""
    """The fate `missed` or `unconfirmed`, if it may not have gone to its lane."""

    @property
    def length_mm(self) -> float:
        return self.product.belt.tile_length_mm

    @property
    def verdict(self) -> Verdict | None:
        return self.judged.verdict if self.judged else None

    def misplace(self, cause: str) -> None:
        self.placed = False
        self.cause = self.cause or cause

    def set_adrift(self, cause: str) -> None:
        self.misplace(cause)
        self.adrift = True
