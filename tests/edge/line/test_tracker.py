from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from edge.config.line import LimitSettings
from edge.terms.units import MS
from tests.edge.line.bench import BAD, ENCODER, GOOD, START_MS, Bench, catches, gate

LENIENT = LimitSettings(uninspected_in_a_row=1000)
few = settings(max_examples=60)
encoders = st.sampled_from([None, ENCODER])
tiles = st.lists(
    st.tuples(st.integers(8, 250), st.integers(92, 110), st.sampled_from([GOOD, BAD, None])), max_size=8
)


def lay(bench, feed, bounces=()):
    """Returns when each tile tripped the eye."""
    leads = []
    for gap, length, verdict in feed:
        leads.append(lead := bench.now_ms + gap)
        for level, ms in ((True, lead), (False, lead + length)):
            bench.eye(level, ms)
            for number in range(1, 2 * bool(bounces) + 1):
                bench.eye(level == (number == 2), ms + number)
        if verdict:
            bench.judge(verdict)
    bench.until(bench.now_ms + 1000)
    return leads


@few
@given(tiles, encoders, st.booleans())
def test_every_tile_is_recorded_once_and_exactly_the_unproven_get_a_pulse(feed, encoder, bounces):
    bench = Bench(encoder=encoder, limits=LENIENT)
    leads = lay(bench, feed, bounces)
    rejects = [lead for lead, (*_, verdict) in zip(leads, feed, strict=True) if verdict != GOOD]
    assert bench.pulses() == [(lead + 500, lead + 520) for lead in rejects]
    assert [tile.verdict for tile in bench.tiles] == [verdict for *_, verdict in feed]
    assert (bench.fault, bench.controller.tiles_in_flight) == (None, 0)


@few
@given(tiles, encoders, st.integers(0, 600), st.integers(1, 1200), st.integers(0, 240))
def test_a_tile_that_no_sensor_saw_is_swept_off_and_no_good_tile_with_it(
    feed, encoder, blind, span, pulse_ms
):
    bench = Bench(gate(pulse_ms=1 + pulse_ms // 4), encoder=encoder, limits=LENIENT)
    until = bench.until

    def until_with_a_blind_spell(ms):
        while bench.now_ms < ms:
            bench.watching = not blind <= bench.now_ms < blind + span
            until(bench.now_ms + 1)

    bench.until = until_with_a_blind_spell
    leads = lay(bench, feed)
    bench.until(3000)
    for hidden in range(blind - 80, blind + span - 200, 5):
        if all(abs(hidden - lead) >= 102 for lead in leads):
            assert catches(bench.pulses(), hidden + 500)
    for lead, (*_, verdict) in zip(leads, feed, strict=True):
        assert catches(bench.pulses(), lead + 500) == (verdict != GOOD)


@few
@given(st.lists(st.integers(1, 320), max_size=14), encoders, st.integers(10, 150))
def test_whatever_the_eye_does_no_gate_outstays_its_limit_and_nothing_passes_unjudged(steps, encoder, pulse):
    bench = Bench(gate(pulse_ms=pulse, max_on_ms=200), encoder=encoder)
    for number, step in enumerate(steps):
        bench.eye(number % 2 == 0, bench.now_ms + step)
    bench.until(bench.now_ms + 1500)
    assert all(off is not None and off - on <= 200 for on, off in bench.pulses())
    if bench.fault:
        bench.acknowledge()
    leads = [tile.at_ns // MS - START_MS for tile in bench.tiles]
    assert bench.controller.tiles_in_flight == 0
    if min(steps, default=0) > 5:  # Nothing is short enough to be a bounce.
        assert leads == list(accumulate(steps))[::2]
    for tile, lead in zip(bench.tiles, leads, strict=True):
        assert tile.fate in ("diverted", "missed", "lifted off")
        assert catches(bench.pulses(), lead + 500) or (tile.fate != "diverted" and bench.events("alarm"))
    assert [tile.number for tile in bench.tiles] == list(range(1, len(bench.tiles) + 1))


def test_a_flicker_shorter_than_the_debounce_is_no_tile():
    bench = Bench()
    bench.tile(0, length=2)
    bench.until(1000)
    assert (bench.tiles, bench.pulses()) == ([], [])


def test_two_touching_tiles_are_both_rejected_and_their_neighbours_pass():
    bench = Bench()
    bench.tile(0, GOOD)
    bench.tile(120, GOOD, length=200)
    bench.tile(340, GOOD)
    bench.until(2000)
    assert [catches(bench.pulses(), lead + 500) for lead in (0, 120, 220, 340)] == [False, True, True, False]
    assert ([tile.cause for tile in bench.tiles], bench.fault) == (["", "wrong length", ""], None)


def test_a_tile_whose_leading_edge_was_missed_is_rejected_where_it_really_is():
    bench = Bench()
    bench.tile(60, GOOD, length=40)
    bench.until(1500)
    assert catches(bench.pulses(), 500)


def test_a_belt_at_the_wrong_speed_is_a_fault():
    bench = Bench()
    for ms in (0, 300, 600):
        bench.tile(ms, GOOD, length=150)
    assert bench.fault == "tile-length"
