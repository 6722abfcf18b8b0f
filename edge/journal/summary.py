"""Sums up a stretch of the journal."""

from collections import Counter
from datetime import datetime

import msgspec

from edge.journal.reader import Reader, Stretch
from edge.journal.rows import Outcome
from edge.journal.yields import Yield, count_by, narrowed
from edge.terms.verdict import REJECT_KINDS


class ShadowTally(msgspec.Struct):
    """A shadow model beside the line's own, on the tiles that both judged."""

    tiles: int = 0
    would_reject: int = 0
    """Tiles that the line's model passed."""
    would_pass: int = 0
    """Tiles that the line's model rejected."""


class JournalSummary(msgspec.Struct):
    tiles: int
    first: datetime | None
    last: datetime | None
    good_share: float | None
    """Good tiles as a share of those inspected: the yield."""
    in_trial: int
    verdicts: dict[str, int]
    reject_labels: dict[str, int]
    causes: dict[str, int]
    fates: dict[str, int]
    gates: dict[str, int]
    """Tiles for which each gate was chosen, in a trial too."""
    lots: dict[str, int]
    models: dict[str, int]
    recipes: dict[str, int]
    shadows: dict[str, ShadowTally]
    """By the shadow model's id."""
    alarms: dict[str, int]
    actions: dict[str, int]
    notes: dict[str, int]
    """The journal's own: records lost, a damaged file, a jump of the clock."""
    set_aside: list[str]
    rejected_for: dict[str, int]
    """Every tile that is not good, by the kind of reject."""
    grades: dict[str, int]
    defects: dict[str, int]
    """By kind."""


def summarise(reader: Reader, stretch: Stretch, recipe: str = "") -> JournalSummary:
    """A `recipe` narrows the counts of tiles and defects."""
    counts = narrowed(reader.counts(stretch), recipe=recipe)

    def by(column: str, **only: str) -> dict[str, int]:
        return dict(count_by(narrowed(counts, **only), column).most_common())

    def events(kind: str) -> dict[str, int]:
        return dict(reader.event_counts(stretch, kind).most_common())

    verdicts = dict.fromkeys(("good", "reject", "unknown", "uninspected"), 0) | by("verdict")
    span = [datetime.fromtimestamp(ms / 1000).astimezone() for ms in reader.span_ms(stretch) or ()]
    return JournalSummary(
        tiles=counts.total(),
        first=min(span, default=None),
        last=max(span, default=None),
        good_share=Yield.of(counts).good_share,
        in_trial=by("state").get("trial", 0),
        verdicts=verdicts,
        reject_labels=by("label", verdict="reject"),
        causes=by("cause"),
        fates=by("fate"),
        gates=by("gate"),
        lots=by("lot"),
        models=by("model"),
        recipes=by("recipe"),
        shadows=_shadows(counts),
        alarms=events("alarm"),
        actions=events("action"),
        notes=events("journal"),
        set_aside=[str(folder) for folder in reader.set_aside()],
        rejected_for=dict.fromkeys(REJECT_KINDS, 0) | by("rejected_for"),
        grades=by("grade"),
        defects={kind: cells.total() for kind, cells in sorted(reader.places(stretch, recipe).items())},
    )


def _shadows(counts: Counter[Outcome]) -> dict[str, ShadowTally]:
    shadows: dict[str, ShadowTally] = {}
    for outcome, tiles in counts.items():
        if outcome.shadow_verdict and outcome.verdict != "uninspected":
            shadow = shadows.setdefault(outcome.shadow_model, ShadowTally())
            shadow.tiles += tiles
            shadow.would_reject += tiles * (outcome.verdict == "good" != outcome.shadow_verdict)
            shadow.would_pass += tiles * (outcome.shadow_verdict == "good" != outcome.verdict)
    return shadows
