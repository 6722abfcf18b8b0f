"""What the controller and the vision process tell each other. Tiles are named by `lead_mm`."""

import msgspec

from edge.terms.changes import Change
from edge.terms.rules import NO_RULES, Rules
from edge.terms.signs import Signs
from edge.terms.verdict import Verdict

CHANGEOVER, SET_UP = "changeover", "set-up"
"""Causes of a tile having no verdict that are no sign of a fault."""


class Message(msgspec.Struct, frozen=True, tag=True, array_like=True):
    pass


class Entered(Message, frozen=True):
    """A tile has tripped the photo-eye."""

    lead_mm: float


class Cleared(Message, frozen=True):
    """Its trailing edge has left the photo-eye."""

    lead_mm: float
    trail_mm: float


class Emptied(Message, frozen=True):
    """Every tile has been lifted off the belt."""


class Moved(Message, frozen=True):
    """Encoder edges: the time and the belt's position at each."""

    edges: list[tuple[int, float]]
    until_ns: int
    """There was no other edge before this time."""


class Paced(Message, frozen=True):
    """Without an encoder: the belt's speed from this time and position on."""

    at_ns: int
    position_mm: float
    speed_mm_s: float


class ChangeOver(Message, frozen=True):
    """The answer to `Prepared`. Every tile that is reported after this is of the new product."""

    refusal: str = ""


class Recipe(msgspec.Struct, frozen=True):
    """What the vision process judges by."""

    name: str = ""
    path: str = ""
    classes: tuple[str, ...] = ()
    model_threshold: float = 0.0
    threshold: float | None = None
    """An operator's, in place of the model's own."""
    signs: Signs = Signs()
    """What to watch for drift."""
    pass_classes: tuple[str, ...] = ()
    rules: Rules = NO_RULES
    kinds: tuple[str, ...] = ()
    """Of defect."""
    product: str = ""
    """What it changes of the line's configuration, as JSON."""


LINES_OWN = Recipe()


class Asked(Message, frozen=True):
    id: int
    change: Change


class Look(Message, frozen=True):
    """Somebody wants to see the camera's pictures for a few seconds."""


class Tap(Message, frozen=True):
    """Somebody wants each tile's picture for a few seconds."""


class Ready(Message, frozen=True):
    """The model has passed its checks and the camera is delivering."""

    model: str
    """Empty for a recipe that is being set up."""
    features: tuple[str, ...] = ()
    recipe: Recipe = Recipe()


class Prepared(Message, frozen=True):
    """Another product's recipe has passed its checks. `Changed` follows, once `ChangeOver` has been carried out."""

    recipe: Recipe


class ShadowModel(msgspec.Struct, frozen=True):
    model: str
    path: str
    features: tuple[str, ...]


class Changed(Message, frozen=True):
    """What every later tile is judged by."""

    id: int
    """Of the request. 0 where nobody asked: a recipe's shadow has started, or a shadow has died."""
    running: Ready
    shadow: ShadowModel | None = None
    problem: str = ""


class Watched(Message, frozen=True):
    """The camera would have noticed any tile whose middle passed the photo-eye in this stretch."""

    from_mm: float
    to_mm: float


class Sighted(Message, frozen=True):
    """A tile covers the point of the belt that passed the photo-eye at this position."""

    point_mm: float


class Found(Message, frozen=True):
    """With no photo-eye, the camera has found a tile."""

    lead_mm: float
    trail_mm: float
    at_ns: int
    whole: bool = True
    """False for a stretch with something on it that was never seen as one tile."""


class Judged(Message, frozen=True):
    lead_mm: float
    verdict: Verdict | None
    cause: str = ""
    """Why there is no verdict."""
    picture: str = ""


class Shadowed(Message, frozen=True):
    """What the shadow made of a tile. It is only recorded."""

    lead_mm: float
    verdict: Verdict
    model: str
    picture: str = ""


class Alive(Message, frozen=True):
    """The vision process has been round its loop."""

    journal_problem: str = ""


class Failed(Message, frozen=True):
    """Its last words."""

    reason: str


ToJudge = Asked | Look | Tap
ToVision = Entered | Cleared | Emptied | Moved | Paced | ChangeOver | ToJudge
FromVision = Ready | Prepared | Changed | Watched | Sighted | Found | Judged | Shadowed | Alive | Failed
