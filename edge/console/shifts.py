"""The stretches of time that the console shows: a shift, a day, a week or a month, in local time."""

from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Literal

from edge.journal.reader import Stretch

Span = Literal["shift", "day", "week", "month"]
DAYS = {"day": 1, "week": 7, "month": 30}
STEP_MINUTES = {"shift": 15, "day": 60, "week": 360, "month": 1440}


def stretch_at(at_ms: int, span: Span, shift_starts: list[tuple[int, int]]) -> Stretch:
    """The shift that holds this moment, or the days that end with its day."""
    today = datetime.fromtimestamp(at_ms / 1000).date()
    if span != "shift":
        return Stretch(
            *(unix_ms(datetime.combine(today + timedelta(days), time())) for days in (1 - DAYS[span], 1))
        )
    starts = [
        unix_ms(datetime.combine(today + timedelta(days), time(*start)))
        for days in (-1, 0, 1)
        for start in shift_starts
    ]
    return next(Stretch(since, until) for since, until in pairwise(starts) if since <= at_ms < until)


def steps_ms(stretch: Stretch, minutes: int) -> list[int]:
    """Bounds from one end to the other. They follow the wall clock, so a day stays a day in summer time."""
    start = datetime.fromtimestamp(stretch.since_ms / 1000)
    bounds = [stretch.since_ms]
    while bounds[-1] < stretch.until_ms:
        start += timedelta(minutes=minutes)
        bounds.append(min(unix_ms(start), stretch.until_ms))
    return sorted(set(bounds))


def now_ms() -> int:
    return unix_ms(datetime.now())


def unix_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
