import pytest

from tests.edge.line.bench import BAD, ENCODER, GOOD, Bench, gate
from tests.edge.line.test_controller import slowed_to_a_stop


def test_the_lead_time_brings_the_pulse_forward():
    bench = Bench(gate(lead_ms=35, pulse_ms=60), encoder=ENCODER)
    bench.tile(0, BAD)
    bench.until(1000)
    assert bench.pulses() == [(465, 525)]


def test_overlapping_pulses_merge():
    bench = Bench(gate(pulse_ms=150))
    bench.tile(0, BAD)
    bench.tile(120, BAD)
    bench.until(1500)
    assert (bench.pulses(), bench.fault) == ([(500, 770)], None)


def test_the_line_faults_before_the_limit_cuts_a_reject_short():
    bench = Bench(gate(pulse_ms=150, max_on_ms=300))
    for ms in (0, 120, 240):
        bench.tile(ms, BAD)
    bench.until(799)
    assert (bench.fault, bench.pulses(), bench.toggles(740)) == ("gate-overrun", [(500, None)], 0)
    bench.until(1500)
    assert bench.pulses() == [(500, 800)]
    assert [tile.fate for tile in bench.tiles] == ["diverted", "diverted", "missed"]


def test_a_gate_rests_after_reaching_its_limit():
    bench = Bench(gate(pulse_ms=150, max_on_ms=300))
    for ms in (0, 120, 240, 360):
        bench.tile(ms, BAD)
    bench.until(1500)
    assert (bench.pulses(), bench.tiles[-1].fate) == ([(500, 800)], "missed")


def test_a_flap_stays_open_for_a_distance_whatever_the_speed():
    bench = Bench(gate(hold_mm=80), encoder=ENCODER)
    bench.tile(0, BAD)
    bench.until(500)
    bench.ms_per_edge = 4
    bench.until(1500)
    assert bench.pulses() == [(500, 660)]


def test_a_flap_over_a_stopped_belt_closes_at_its_limit_after_the_fault():
    bench = Bench(gate(hold_mm=80, max_on_ms=1000), encoder=ENCODER)
    bench.tile(0, BAD)
    bench.until(500)
    slowed_to_a_stop(bench)
    bench.until(2000)
    assert (bench.pulses(), bench.fault) == ([(500, 1500)], "gate-overrun")
    assert [name for ms, name, _ in bench.changes if ms == 1500][-2:] == ["alarm", "gate:reject"]


def test_a_frozen_controller_faults_and_does_not_hit_the_next_tile():
    bench = Bench()
    bench.tile(0, BAD)
    bench.until(490)
    bench.now_ms = 560
    bench.until(1000)
    assert (bench.pulses(), bench.fault, bench.tiles[0].fate) == ([], "gate-late", "missed")


@pytest.mark.parametrize(("takes", "own", "other"), [("rejects", BAD, GOOD), ("passes", GOOD, BAD)])
@pytest.mark.parametrize(
    ("settings", "alarms"), [({"pulse_ms": 300}, []), ({"hold_mm": 300}, ["gate-crowded"])]
)
def test_a_gate_closes_before_a_tile_that_is_not_its_own(takes, own, other, settings, alarms):
    bench = Bench(gate(takes=takes, **settings))
    for ms, verdict in [(0, own), (120, own), (240, other)]:
        bench.tile(ms, verdict)
    bench.until(1500)
    assert (bench.pulses(), bench.events("alarm")) == ([(500, 700)], alarms)


def test_a_gate_for_good_tiles_closes_before_belt_that_the_camera_did_not_watch():
    bench = Bench(gate(takes="passes", pulse_ms=400))
    bench.tile(0, GOOD)
    bench.watching = False
    bench.until(1500)
    assert bench.pulses() == [(500, 560)]


def test_a_gate_that_a_frozen_controller_left_open_is_a_fault_and_its_catch_is_not_called_diverted():
    bench = Bench(gate(takes="passes"))
    bench.tile(0, GOOD)
    bench.tile(120, BAD)
    bench.until(510)
    bench.now_ms = 610
    bench.until(1000)
    bench.acknowledge()
    assert (bench.events("alarm"), [tile.fate for tile in bench.tiles]) == (
        ["gate-late"],
        ["passed", "missed"],
    )


def test_a_tile_close_behind_a_fragment_is_rejected_with_it():
    bench = Bench()
    bench.tile(0, length=10)
    bench.tile(20, GOOD)
    bench.until(1500)
    assert [(tile.cause, tile.fate) for tile in bench.tiles] == [
        ("wrong length", "diverted"),
        ("too close", "diverted"),
    ]


def confirmed(*arrivals_ms):
    bench = Bench(gate(confirm_pin=23, confirm_mm=200))
    for ms, verdict in [(0, BAD), (120, BAD), (300, GOOD)]:
        bench.tile(ms, verdict)
    for ms in arrivals_ms:
        bench.until(ms)
        bench.controller.tile_arrived("reject", bench.now_ns)
    bench.until(2000)
    return bench.fault, [tile.fate for tile in bench.tiles[:2]]


def test_each_reject_is_confirmed_by_its_own_arrival():
    assert confirmed(650, 652, 770) == (None, ["diverted", "diverted"])
    assert confirmed(650, 652) == ("unconfirmed", ["diverted", "unconfirmed"])


def test_a_tile_that_a_stuck_gate_took_does_not_confirm_the_next():
    bench = Bench(gate(takes="passes", lead_ms=60, confirm_pin=23, confirm_mm=200))
    bench.tile(0, BAD)
    bench.tile(110, GOOD)
    bench.until(560)
    bench.controller.tile_arrived("reject", bench.now_ns)
    assert (bench.pulses(), bench.fault) == ([(550, None)], "gate-stuck")


def test_an_arrival_that_no_pulse_explains_is_a_gate_stuck_open():
    assert confirmed(650, 770, 950)[0] == "gate-stuck"
