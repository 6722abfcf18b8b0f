from datetime import datetime

import pytest

from edge.journal.times import local_time, parse_stretch
from edge.terms.errors import TilegateError

pytestmark = pytest.mark.usefixtures("in_rome")
NOW = datetime(2027, 2, 10, 8, 30)
SPELLINGS = {
    "2027-01-02 00:00": ["2027-01-02", "2027/1/2", "20270102", "2 Jan 2027", "January 2, 2027", "2.1.2027"],
    "2027-01-31 00:00": ["31/01/2027", "1/31/2027", "31-01-27", "31.01.27", " 31 JAN ", "Sun 31 Jan 2027"],
    "2027-01-02 18:05": ["2027-01-02T18:05", "2027-01-02 6:05 pm", "2027-01-02T17:05Z", "02.01.2027 18:05"],
    "2027-01-02 12:00": ["2027-01-02 06:00-05:00", "2027-01-02 11:00 UTC"],
    "2026-12-24 00:00": ["24 Dec", "dec 24th"],
    "2027-02-10 06:00": ["6:00", "06:00:00", "6am", "today 06:00", "150 min ago", "2.5h", "2,5 hours"],
    "2027-02-09 22:00": ["22:00", "10 PM", "Yesterday, 22:00"],
    "2027-02-03 08:30": ["7d", "1 week ago"],
    "2027-02-10 00:00": ["today"],
}


@pytest.mark.parametrize("meant", SPELLINGS)
def test_times_are_read_as_people_type_them(meant):
    read = {text: local_time(parse_stretch(text, None, NOW).since_ms) for text in SPELLINGS[meant]}
    assert read == dict.fromkeys(SPELLINGS[meant], f"{meant}:00")


@pytest.mark.parametrize(
    ("since", "until", "meant"),
    [
        ("22:00", "06:00", ["2027-02-09 22:00:00", "2027-02-10 06:00:00"]),
        ("2027-01-05 06:00", "14:00", ["2027-01-05 06:00:00", "2027-01-05 14:00:00"]),
        ("yesterday", "yesterday", ["2027-02-09 00:00:00", "2027-02-10 00:00:00"]),
        ("2027-01-05", "2027-01-06 00:00", ["2027-01-05 00:00:00", "2027-01-06 00:00:00"]),
        ("1h", "now", ["2027-02-10 07:30:00", "2027-02-10 08:30:00"]),
    ],
)
def test_a_stretch_ends_where_people_expect(since, until, meant):
    assert [local_time(at_ms) for at_ms in parse_stretch(since, until, NOW)] == meant


def test_hours_ago_are_real_hours_when_summer_time_begins():
    assert local_time(parse_stretch("8h", None, datetime(2027, 3, 28, 6)).since_ms) == "2027-03-27 21:00:00"


def test_a_date_that_could_be_two_days_is_not_guessed():
    with pytest.raises(TilegateError, match="1 February or 2 January"):
        parse_stretch("01/02/2027", None, NOW)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "8",
        "6.30",
        "soon",
        "2027-13-01",
        "2027-02-30",
        "Jan 2027",
        "monday 6:00",
        "6:00 XYZ",
        "9" * 30 + "h",
    ],
)
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(TilegateError, match="Write it like"):
        parse_stretch(text, None, NOW)


def test_a_backward_stretch_is_refused():
    with pytest.raises(TilegateError, match="is not after"):
        parse_stretch("today", "2027-01-01", NOW)
