"""Reads times as people type them, and writes them back. All are local unless they name a zone."""

import re
import warnings
from datetime import date, datetime, time, timedelta

from dateutil import parser

from edge.journal.reader import Stretch
from edge.terms.errors import TilegateError

AGO = re.compile(r"(\d+(?:[.,]\d+)?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?(?: ago)?", re.I)
UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
NAMED_DAY = re.compile(r"(today|yesterday)[, ]*(.*)", re.I)
EXAMPLES = "Write it like 2027-01-31, '2027-01-31 06:00', 06:00, yesterday or 8h."

# Two defaults that differ in every field show which fields the text itself gave.
_BLANKS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))
_DAY = timedelta(days=1)


def parse_stretch(since: str | None, until: str | None, now: datetime) -> Stretch:
    """A day without a time counts whole, at either end."""
    stretch = Stretch()
    start = None
    if since is not None:
        start = _moment(since, now, after=None, end=False)
        stretch = stretch._replace(since_ms=round(start.timestamp() * 1000))
    if until is not None:
        stretch = stretch._replace(
            until_ms=round(_moment(until, now, after=start, end=True).timestamp() * 1000)
        )
    if stretch.until_ms <= stretch.since_ms:
        raise TilegateError(f"--until {until} is not after --since {since or 1970}. Swap or correct them.")
    return stretch


def local_time(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms // 1000).isoformat(" ")


def _moment(text: str, now: datetime, after: datetime | None, end: bool) -> datetime:
    text = " ".join(text.split())
    try:
        if text.lower() == "now":
            return now
        if ago := AGO.fullmatch(text):
            seconds = float(ago[1].replace(",", ".")) * UNIT_S[ago[2][0].lower()]
            return datetime.fromtimestamp(now.timestamp() - seconds)
        day, clock = _day_and_clock(text, now.date())
        moment = datetime.combine(day or (after or now).date(), clock or time())
        if moment.tzinfo:
            moment = moment.astimezone().replace(tzinfo=None)
        moment.timestamp()
    except (ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning) as error:
        raise TilegateError(f"{text!r} cannot be read as a time. {EXAMPLES}") from error
    if day:
        return moment + _DAY if end and clock is None else moment
    # A time of day alone: the night shift is `--since 22:00 --until 06:00`.
    if after:
        return moment if moment > after else moment + _DAY
    return moment if moment <= now else moment - _DAY


def _day_and_clock(text: str, today: date) -> tuple[date | None, time | None]:
    if named := NAMED_DAY.fullmatch(text):
        day, clock = _day_and_clock(named[2], today) if named[2] else (None, None)
        if day:
            raise ValueError("two days")
        return today - _DAY * (named[1].lower() == "yesterday"), clock
    if re.fullmatch(r"\d{1,7}|\d+\.\d+", text):
        raise ValueError("a day, an hour or a duration")
    year_first = bool(re.match(r"\d{4}", text))
    one, other = (_parse(text, blank, day_first=not year_first) for blank in _BLANKS)
    # Only day-first countries write dates with dots.
    swapped = _parse(text, _BLANKS[0], day_first=False)
    if swapped != one and not re.match(r"\d+\.\d+\.", text):
        raise TilegateError(
            f"{text!r} could be {one.day} {one:%B} or {swapped.day} {swapped:%B}. "
            "Put the year first, as in 2027-01-31."
        )
    clock = one.timetz() if one.hour == other.hour else None
    if (one.date(), other.date()) == (_BLANKS[0].date(), _BLANKS[1].date()):
        return None, clock
    if (one.month, one.day) != (other.month, other.day):
        raise ValueError("no day")
    if one.year == other.year:
        return one.date(), clock
    return one.date().replace(year=today.year - ((one.month, one.day) > (today.month, today.day))), clock


def _parse(text: str, blank: datetime, day_first: bool) -> datetime:
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        return parser.parse(text, default=blank, dayfirst=day_first)
