"""One tile on the belt, as the controller knows it."""

from dataclasses import dataclass

from edge.terms.records import TileRecord
from edge.terms.verdict import Verdict


@dataclass(slots=True)
class TrackedTile:
    number: int
    lead_mm: float
    """The belt's position when the leading edge tripped the photo-eye. Messages name the tile by it."""
    at_ns: int
    placed: bool = True
    """Its length and the belt's speed were as they should be, so it is where we think."""
    verdict: Verdict | None = None
    cause: str = ""
    """Why it is rejected whatever its verdict."""
    model: str = ""
    picture: str = ""
    spare_ms: float | None = None
    recipe: str = ""
    threshold: float | None = None
    shadow: Verdict | None = None
    shadow_model: str = ""
    state: str = ""
    """The line's state when its gate was chosen. Empty until then."""
    gate: str = ""
    fate: str = ""

    def misplace(self, cause: str) -> None:
        self.placed = False
        self.cause = self.cause or cause

    def record(self, state: str, fate: str) -> TileRecord:
        """`state` and `fate` stand in for those that it has not got yet."""
        return TileRecord(
            number=self.number,
            at_ns=self.at_ns,
            verdict=self.verdict,
            gate=self.gate,
            fate=self.fate or fate,
            state=self.state or state,
            cause=self.cause,
            model=self.model,
            picture=self.picture,
            spare_ms=self.spare_ms,
            recipe=self.recipe,
            threshold=self.threshold,
            shadow=self.shadow,
            shadow_model=self.shadow_model,
        )
