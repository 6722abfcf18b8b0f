"""What a station says of one tile."""

from typing import Literal, get_args

import msgspec

from edge.terms.defects import Defect, Size

RejectKind = Literal["score", "size", "shade", "unfamiliar", "no-whole-tile", "not-inspected", "rule"]
REJECT_KINDS: tuple[RejectKind, ...] = get_args(RejectKind)
KIND_WORDS: dict[str, str] = {
    "score": "a defect",
    "size": "the wrong size",
    "shade": "no shade lot",
    "unfamiliar": "an unfamiliar look",
    "no-whole-tile": "no whole tile in view",
    "not-inspected": "no verdict in time",
    "rule": "breaking a rule",
}
"""Each ends the sentence `Rejected for ...`."""
FOR_DEFECTS = ("score", "rule")
"""The kinds of reject whose label is trusted."""
BY_THE_MODEL = ("score", "unfamiliar")
"""The kinds of reject that are searched for defects."""
NO_CLASS = "unknown"
"""The label of a rejected tile that the model did not see, or would have passed for all it could tell."""


class Verdict(msgspec.Struct, frozen=True):
    label: str
    """The likeliest class on the side that `reject` decided, spelt as in the training data."""
    score: float
    """From 0 to 1: the chance that the tile should not pass."""
    reject: bool
    unknown: bool = False
    """Rejected for anything but its score or a rule."""
    ms: float = 0.0
    """All the work from decoded pixels to this verdict."""
    features: tuple[float, ...] = ()
    """The measured values, in the order of the model's features. Empty if the model did not see the tile."""
    reason: str = ""
    """Why it is rejected, or is not of the best grade, in plain words."""
    lot: str = ""
    """The shade lot of a good tile, if the model has lots. `none`, and a reject, if it is near no lot."""
    shade_difference: float | None = None
    """From the nearest lot."""
    colour: tuple[float, float, float] | None = None
    """The mean L*, a* and b*, if the model has lots."""
    cells: tuple[float, ...] = ()
    """On the line only: the log brightness of each part of the tile against the rest, to watch for drift."""
    rejected_for: RejectKind | Literal[""] = ""
    defects: tuple[Defect, ...] = ()
    """The surest first. Only a tile that the model rejects is searched for them."""
    grade: str = ""
    """Of a tile that passes, where the rules have grades."""
    size: Size | None = None
    """Where there is a scale, and belt shows around the tile."""
    mm_per_px: float | None = None
    accounted: bool = False
    """Its defects alone made the model reject it. Tested on a line, and wherever there are rules."""
    rules: str = ""
    """The id of those that graded it."""

    def rejected(self, kind: RejectKind, reason: str, label: str = NO_CLASS) -> "Verdict":
        return msgspec.structs.replace(
            self,
            label=label,
            reject=True,
            unknown=kind not in FOR_DEFECTS,
            rejected_for=kind,
            reason=reason,
            grade="",
        )


UNJUDGED = Verdict(NO_CLASS, 1.0, reject=True)
"""To be `rejected` for something that kept the tile from the model."""


def verdict_word(verdict: Verdict | None) -> str:
    if verdict is None:
        return "uninspected"
    return "unknown" if verdict.unknown else "reject" if verdict.reject else "good"


def rejected_for(verdict: Verdict | None) -> str:
    """One of `REJECT_KINDS`, or an empty string for a tile that passes."""
    return verdict.rejected_for if verdict else "not-inspected"
