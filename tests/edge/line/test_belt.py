import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.line.belt import EDGES_KEPT, EncoderBelt, SteadyBelt
from edge.terms.units import MS, NEVER, S


def moving(*times_ms):
    belt = EncoderBelt(2.0, 0)
    for number, ms in enumerate(times_ms, 1):
        belt.move(ms * MS, 2.0 * number)
    return belt


def test_position_is_interpolated_between_edges():
    assert moving(100, 110, 150).position(120 * MS) == pytest.approx(4.5)


def test_position_runs_on_by_one_edge_at_most():
    belt = moving(100, 200)
    assert (belt.position(250 * MS), belt.position(S)) == (5.0, 6.0)


def test_it_promises_no_time_that_lies_past_the_next_edge():
    belt = moving(100, 200)
    assert (belt.reaches(5.0), belt.reaches(7.0), belt.reaches(7.0, 60 * MS)) == (250 * MS, NEVER, 290 * MS)


def test_the_first_edge_after_a_start_gives_no_speed():
    assert moving(1).speed_mm_s < 0.1


def test_rocking_backwards_is_no_progress():
    belt = moving(100, 200)
    belt.move(300 * MS, 2.0)
    assert (belt.edge_mm, belt.edge_ns) == (4.0, 200 * MS)


def test_old_edges_are_forgotten():
    belt = moving(*range(1, 3 * EDGES_KEPT))
    assert belt.position(0) >= 2 * EDGES_KEPT


@given(st.lists(st.integers(0, 500), max_size=30), st.lists(st.integers(0, 9000), min_size=2, max_size=2))
def test_position_never_falls_as_time_goes_on(intervals, moments):
    belt = moving(*(sum(intervals[: end + 1]) for end in range(len(intervals))))
    earlier, later = sorted(moments)
    assert belt.position(earlier * MS) <= belt.position(later * MS)


def test_a_steady_belt_is_exact_after_ten_years():
    belt, now_ns = SteadyBelt(2000), 10 * 365 * 86400 * S
    assert belt.reaches(belt.position(now_ns) + 1000) - now_ns == pytest.approx(S / 2, abs=1000)
