"""Sums up a stretch of the journal."""

from collections import Counter
from datetime import datetime

import msgspec

from edge.journal.reader import Reader, Stretch


class Summary(msgspec.Struct):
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
    models: dict[str, int]
    alarms: dict[str, int]
    actions: dict[str, int]
    notes: dict[str, int]
    """The journal's own: records lost, a damaged file, a jump of the clock."""
    set_aside: list[str]


def summarise(reader: Reader, stretch: Stretch) -> Summary:
    counts = reader.counts(stretch)

    def by(field: str, **only: str) -> dict[str, int]:
        totals: Counter[str] = Counter()
        for outcome, tiles in counts.items():
            if getattr(outcome, field) and all(getattr(outcome, key) == only[key] for key in only):
                totals[getattr(outcome, field)] += tiles
        return dict(totals.most_common())

    def events(kind: str) -> dict[str, int]:
        return dict(reader.event_counts(stretch, kind).most_common())

    verdicts = dict.fromkeys(("good", "reject", "unknown", "uninspected"), 0) | by("verdict")
    inspected = counts.total() - verdicts["uninspected"]
    span = [datetime.fromtimestamp(ms / 1000).astimezone() for ms in reader.span_ms(stretch) or ()]
    return Summary(
        tiles=counts.total(),
        first=min(span, default=None),
        last=max(span, default=None),
        good_share=verdicts["good"] / inspected if inspected else None,
        in_trial=by("state").get("trial", 0),
        verdicts=verdicts,
        reject_labels=by("label", verdict="reject"),
        causes=by("cause"),
        fates=by("fate"),
        gates=by("gate"),
        models=by("model"),
        alarms=events("alarm"),
        actions=events("action"),
        notes=events("journal"),
        set_aside=[str(folder) for folder in reader.set_aside()],
    )
