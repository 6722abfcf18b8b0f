"""How the line is doing, as its watchers are told."""

from typing import Literal

import msgspec

from edge.terms.alarms import Alarm
from edge.terms.changes import ChangeOutcome

State = Literal["starting", "running", "degraded", "fault", "trial"]


class Counts(msgspec.Struct):
    """Tiles whose fate is settled, since the daemon started."""

    tiles: int = 0
    passed: int = 0
    diverted: int = 0
    """Tiles that did not pass, for any reason."""
    uninspected: int = 0
    rejected_for: dict[str, int] = {}
    """By kind of reject. A kind with no tile is left out."""


class InFlight(msgspec.Struct, frozen=True):
    number: int
    travel_mm: float
    """Since it tripped the photo-eye."""
    label: str | None
    reject: bool | None
    """None until its verdict has come."""
    rejected_for: str = ""
    length_mm: float = 0.0


class Status(msgspec.Struct, frozen=True):
    state: State
    trial: bool
    """A trial stays on underneath a fault."""
    model: str
    """Empty also while a recipe is being set up."""
    alarms: list[Alarm]
    counts: Counts
    in_flight: list[InFlight]
    speed_mm_s: float
    spare_ms: float | None
    """How long before its deadline the last verdict came."""
    inspecting: bool = False
    """Camera and model are at work, whatever the state."""
    run: str = ""
    """Another with each start of the daemon."""
    recipe: str = ""
    product: str = ""
    """What the recipe changes of the line's configuration, as JSON."""
    next_recipe: str = ""
    """It has been checked, and takes over once the tiles before it have been pictured."""
    classes: tuple[str, ...] = ()
    threshold: float = 0.0
    """The one in force."""
    model_threshold: float = 0.0
    kinds: tuple[str, ...] = ()
    """Of defect, that the model tells apart."""
    grades: tuple[str, ...] = ()
    rules: str = ""
    """The id of those in force."""
    shadow: str = ""
    switching: bool = False
    """Another model, shadow, recipe or threshold is being loaded."""
    switch_problem: str = ""
    """Why the last one was not."""
    changes: tuple[ChangeOutcome, ...] = ()
    """The latest few that were asked for."""
