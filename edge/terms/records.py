"""What the line tells the journal. Times are on the monotonic clock; the journal adds the date."""

from typing import Literal

import msgspec

from edge.terms.defects import Marking
from edge.terms.rules import NO_RULES, Rules
from edge.terms.verdict import Verdict


class TileRecord(msgspec.Struct, frozen=True, kw_only=True, tag="tile"):
    """One tile, told once, when its fate is settled."""

    number: int
    """The controller's count, which begins again with each run."""
    at_ns: int
    """When the tile was first seen."""
    verdict: Verdict | None
    """The verdict that was acted on. None if none came in time."""
    gate: str
    """The gate that the rules chose, in a trial too. Empty for straight on."""
    fate: str
    """What became of it: `passed`, `diverted`, `unconfirmed`, `missed`, `lifted off` or `left on belt`."""
    state: str = "running"
    """The line's state when the gate was chosen."""
    cause: str = ""
    """Set only if something other than the verdict chose the gate: `late`, `no frame`, `fault`..."""
    model: str = ""
    """The id of the model that gave the verdict."""
    picture: str = ""
    """What `PictureKeeper.keep` returned."""
    spare_ms: float | None = None
    """How long before its deadline the verdict came."""
    recipe: str = ""
    threshold: float | None = None
    """The threshold that the verdict was given by. None means the model's own."""
    routing: str = ""
    """Its recipe's, as JSON, where that is not the run's."""
    shadow: Verdict | None = None
    """What the shadow model made of the tile, if it had answered by now."""
    shadow_model: str = ""


class EventRecord(msgspec.Struct, frozen=True, kw_only=True, tag="event"):
    at_ns: int
    kind: Literal["state", "alarm", "cleared", "action", "model", "journal"]
    name: str
    """The new state, the alarm's code, or the action: `trial on`, `acknowledge`..."""
    detail: str = ""
    who: str = ""


class ModelRecord(msgspec.Struct, frozen=True, kw_only=True, tag="model"):
    """A model has been loaded. The journal keeps a copy of its file, for replay."""

    at_ns: int
    model: str
    path: str
    features: tuple[str, ...]
    shadow: bool = False
    rules: Rules = NO_RULES


class ReviewRecord(msgspec.Struct, frozen=True, kw_only=True, tag="review"):
    """An operator has said what a tile really is. The latest word on a tile stands."""

    at_ns: int
    tile: int
    """Its id in the journal."""
    label: str
    """Empty for a picture that is of no use for training."""
    who: str = ""
    marks: tuple[Marking, ...] = ()


Record = TileRecord | EventRecord | ModelRecord | ReviewRecord
Entry = tuple[int, Record]
"""A record, after its wall-clock time in Unix milliseconds."""


class Run(msgspec.Struct, frozen=True):
    """One start of the daemon."""

    token: str
    started_ms: int
    rules: str
    """The routing rules in force, as JSON."""
