from itertools import pairwise

import pytest

from edge.config.camera import CameraSettings
from edge.config.line import BeltSettings, LimitSettings, SignalSettings
from edge.terms.messages import Failed, Found, Judged, Ready, Sighted
from tests.edge.line.bench import BAD, ENCODER, GOOD, Bench, catches, gate


def test_only_the_rejected_tiles_of_several_in_flight_get_a_pulse():
    bench = Bench()
    for ms, verdict in [(0, BAD), (130, GOOD), (260, BAD), (390, GOOD)]:
        bench.tile(ms, verdict)
    assert [tile.reject for tile in bench.controller.status(bench.now_ns).in_flight] == [
        True,
        False,
        True,
        False,
    ]
    bench.until(1500)
    assert bench.pulses() == [(500, 520), (760, 780)]
    assert [(tile.fate, tile.cause, tile.spare_ms) for tile in bench.tiles] == [
        ("diverted", "", 400),
        ("passed", "", 400),
    ] * 2


def test_a_tile_without_a_verdict_is_rejected():
    bench = Bench()
    bench.tile(0)
    bench.until(1000)
    assert bench.pulses() == [(500, 520)]
    assert (bench.tiles[0].cause, bench.controller.ledger.counts.uninspected) == ("late", 1)


@pytest.mark.parametrize(("ms", "pulses"), [(489, []), (491, [(490, 510)])])
def test_a_good_verdict_counts_until_the_gate_would_have_to_fire(ms, pulses):
    bench = Bench(gate(lead_ms=10))
    bench.tile(0)
    bench.until(ms)
    bench.judge(GOOD)
    bench.until(1000)
    assert bench.pulses() == pulses
    assert (bench.tiles[0].verdict is None) == bool(pulses)


def test_a_verdict_for_another_tile_passes_nothing():
    bench = Bench()
    bench.tile(0)
    bench.hear(Judged(-12345.0, GOOD))
    bench.until(1000)
    assert bench.pulses() == [(500, 520)]


def test_grades_go_to_their_own_gates():
    bench = Bench(gate(), gate(name="A", pin=5, distance_mm=700, takes="passes", classes=("good",)))
    bench.tile(0, GOOD)
    bench.tile(150, BAD)
    bench.until(1500)
    assert (bench.pulses("gate:A"), bench.pulses()) == ([(700, 720)], [(650, 670)])
    assert [tile.fate for tile in bench.tiles] == ["passed", "diverted"]


def test_a_gate_for_good_tiles_never_moves_for_any_other():
    bench = Bench(gate(name="good", takes="passes"), cold=True)
    bench.tile(100)
    bench.watching = True
    bench.hear(Ready("model"))
    for ms, verdict in [(400, BAD), (600, None), (800, GOOD)]:
        bench.tile(ms, verdict)
    bench.until(2000)
    assert bench.pulses("gate:good") == [(1300, 1320)]
    assert [tile.fate for tile in bench.tiles] == ["diverted"] * 3 + ["passed"]


def test_line_ok_is_off_while_starting_and_toggles_on_an_idle_belt():
    bench = Bench(cold=True)
    bench.until(1000)
    assert (bench.controller.condition.state, bench.toggles(-1)) == ("starting", 0)
    bench.watching = True
    bench.hear(Ready("model"))
    bench.until(1999)
    assert bench.pulses("line_ok") == [(ms, ms + 100) for ms in range(1000, 2000, 200)]


@pytest.mark.parametrize("encoder", [None, ENCODER])
def test_tiles_left_on_the_belt_by_an_earlier_run_are_swept_off(encoder):
    bench = Bench(cold=True, encoder=encoder, eye_blocked=True)
    bench.until(1)
    bench.watching = True
    bench.hear(Ready("model"))
    bench.eye(False, 30)
    bench.tile(150, GOOD)
    bench.until(2000)
    assert all(catches(bench.pulses(), ms) for ms in range(500))
    assert not catches(bench.pulses(), 650)
    assert bench.pulses()[-1][1] < 600


def test_without_an_encoder_nothing_passes_while_the_belt_runs_up():
    belt = BeltSettings(speed_mm_s=1000, tile_length_mm=100, camera_mm=150, run_up_s=0.5)
    bench = Bench(cold=True, belt=belt)
    bench.watching = True
    bench.hear(Ready("model"))
    bench.tile(300)
    bench.tile(700, GOOD)
    bench.until(2000)
    assert [(tile.cause, tile.fate) for tile in bench.tiles] == [("starting", "diverted"), ("", "passed")]
    assert all(catches(bench.pulses(), ms) for ms in range(1000))


def test_field_failure_5_tiles_are_rejected_while_the_camera_restarts():
    bench = Bench()
    bench.tile(0, GOOD)
    bench.hear(Failed("The camera timed out."))
    bench.tile(200)
    assert bench.controller.condition.state == "degraded"
    bench.hear(Ready("model"))
    bench.tile(400, GOOD)
    bench.until(1500)
    assert bench.pulses() == [(700, 720)]
    assert [tile.cause for tile in bench.tiles] == ["", "vision failed", ""]
    assert bench.events("state") == ["degraded", "running"]
    assert (bench.toggles(0), bench.pulses("alarm")) == (15, [(100, 300)])


def test_belt_that_the_camera_did_not_watch_is_swept():
    bench = Bench()
    bench.watching = False
    bench.until(600)
    bench.watching = True
    bench.until(2000)
    assert all(catches(bench.pulses(), lead + 500) for lead in range(-100, 420))
    assert bench.pulses()[-1][1] < 1000


def test_a_camera_that_stays_away_faults_even_an_idle_line_and_the_gate_comes_to_rest():
    bench = Bench(limits=LimitSettings(blind_s=2))
    bench.watching = False
    bench.hear(Failed("Gone."))
    bench.until(6000)
    assert (bench.fault, bench.toggles(2000)) == ("blind", 0)
    assert bench.pulses()[-1][1] < 2800
    bench.acknowledge()
    assert bench.controller.condition.state == "starting"


def test_too_many_uninspected_tiles_stop_line_ok_until_acknowledged():
    bench = Bench(limits=LimitSettings(uninspected_in_a_row=3), encoder=ENCODER)
    for ms, verdict in enumerate([None, None, GOOD, None, None, None, GOOD]):
        bench.tile(ms * 200, verdict)
    bench.until(1499)
    assert not bench.fault
    bench.until(3000)
    assert (bench.fault, bench.toggles(1500)) == ("uninspected", 0)
    assert (bench.tiles[-1].cause, bench.tiles[-1].fate) == ("fault", "diverted")
    bench.acknowledge()
    bench.until(3500)
    assert (bench.controller.condition.state, bench.controller.condition.alarms, bench.toggles(2999)) == (
        "running",
        {},
        6,
    )


def test_a_fault_keeps_its_first_cause():
    bench = Bench(limits=LimitSettings(uninspected_in_a_row=1))
    bench.eye(True, 0)
    bench.until(2000)
    assert [alarm.code for alarm in bench.controller.status(bench.now_ns).alarms] == ["eye-stuck"]


def test_an_eye_that_is_still_stuck_faults_again():
    bench = Bench()
    bench.eye(True, 0)
    bench.until(300)
    bench.acknowledge()
    bench.until(600)
    assert bench.events("alarm") == ["eye-stuck"] * 2
    assert bench.tiles[0].fate == "lifted off"


def test_rejects_in_a_row_raise_the_alarm_and_sorting_goes_on():
    bench = Bench(limits=LimitSettings(rejects_in_a_row=2))
    for ms, verdict in enumerate([BAD, GOOD, BAD, BAD, BAD, GOOD]):
        bench.tile(ms * 200, verdict)
    bench.until(2000)
    assert (bench.pulses("alarm"), bench.events("state")) == ([(1100, 1500)], [])


def test_a_full_disk_raises_the_alarm_and_sorting_goes_on():
    bench = Bench()
    bench.controller.journal_says("The disk is full.")
    bench.tile(0, GOOD)
    bench.until(1000)
    assert "disk is full" in bench.controller.condition.alarms["journal"].cause
    assert (bench.tiles[0].fate, bench.toggles(0)) == ("passed", 10)
    bench.controller.journal_says("")
    assert not bench.controller.condition.alarms


def test_in_a_trial_tiles_are_judged_and_no_gate_moves():
    bench = Bench(gate(confirm_pin=23))
    bench.controller.set_trial(True, bench.now_ns, "ann")
    bench.tile(0, BAD)
    bench.watching = False
    bench.until(2000)
    assert (bench.pulses(), bench.controller.condition.state, bench.toggles(0)) == ([], "trial", 20)
    assert [(tile.state, tile.gate, tile.fate) for tile in bench.tiles] == [("trial", "reject", "passed")]


def test_a_trial_also_holds_back_a_pulse_that_was_already_planned():
    bench = Bench(gate(name="near", pin=5, distance_mm=300, classes=("stain",)), gate())
    bench.tile(0, BAD)
    bench.until(400)
    bench.controller.set_trial(True, bench.now_ns)
    bench.until(1000)
    assert (bench.pulses(), bench.tiles[0].state, bench.tiles[0].fate) == ([], "trial", "passed")


def test_stopping_drops_line_ok_and_still_rejects():
    bench = Bench(encoder=ENCODER)
    bench.tile(0, BAD)
    bench.controller.stop(bench.now_ns)
    bench.until(1000)
    assert (bench.pulses(), bench.toggles(120)) == ([(500, 520)], 0)


def stopped(bench, ms, in_the_beam_ms=None):
    bench.until(ms)
    bench.controller.stop(bench.now_ns)
    if in_the_beam_ms:
        bench.eye(True, in_the_beam_ms)
    bench.until(ms + 2000)
    bench.controller.close(bench.now_ns)
    bench.hear(Sighted(0))
    return [tile.fate for tile in bench.tiles], bench.fault


def test_without_an_encoder_a_stop_claims_only_the_tiles_that_the_belt_surely_carried():
    bench = Bench()
    for ms, verdict in [(0, BAD), (130, GOOD), (350, BAD)]:
        bench.tile(ms, verdict)
    # The belt comes to rest with a fourth in the beam.
    assert stopped(bench, 490, 760) == (["diverted", "passed", "left on belt", "left on belt"], None)
    # The third lags by an unknown amount.
    assert all(catches(bench.pulses(), ms) for ms in range(850, 2400))


def test_a_stop_that_leaves_a_reject_beyond_the_sweep_is_a_fault():
    bench = Bench(gate(), gate(name="cracks", pin=5, distance_mm=1500, classes=("crack",)), encoder=ENCODER)
    bench.tile(0, BAD)
    bench.until(600)
    slowed_to_a_stop(bench)
    assert stopped(bench, 900) == (["left on belt"], "stranded")


def test_without_an_encoder_a_tile_may_wait_in_the_beam_until_the_belt_starts():
    bench = Bench(cold=True, eye_blocked=True)
    bench.until(3000)
    bench.watching = True
    bench.hear(Ready("model"))
    bench.eye(False, 3060)
    bench.until(5000)
    assert (bench.controller.condition.state, bench.events("alarm")) == ("running", [])


@pytest.mark.parametrize(("pause_ms", "fault"), [(150, None), (450, "line-ok-lapsed")])
def test_line_ok_does_not_come_back_by_itself_once_it_has_lapsed(pause_ms, fault):
    bench = Bench()
    bench.now_ms = pause_ms
    bench.until(1000)
    rises = [ms for ms, name, on in bench.changes if name == "line_ok" and on]
    assert (bench.fault, bool(rises)) == (fault, not fault)


def test_without_an_encoder_a_fault_settles_no_fate_that_the_stopping_belt_may_deny():
    bench = Bench(limits=LimitSettings(uninspected_in_a_row=1))
    bench.tile(0)
    bench.tile(390, BAD)
    bench.until(5000)
    bench.acknowledge()
    assert [tile.fate for tile in bench.tiles] == ["diverted", "lifted off"]


def test_a_belt_that_runs_on_through_a_fault_has_its_tiles_rejected_and_recorded():
    bench = Bench(limits=LimitSettings(uninspected_in_a_row=1))
    for ms in range(0, 4000, 200):
        bench.tile(ms, GOOD if ms else None)
    assert (bench.fault, len(bench.tiles)) == ("uninspected", 16)
    assert all(catches(bench.pulses(), ms + 500) for ms in range(200, 3200, 200))
    assert {tile.fate for tile in bench.tiles} == {"diverted"}


def test_an_encoder_that_loses_steps_is_a_fault():
    bench = Bench(encoder=ENCODER)
    bench.ms_per_edge = 0
    bench.until(40)
    bench.ms_per_edge = 2
    bench.until(100)
    assert bench.fault == "encoder"


def test_an_acknowledgement_ends_only_the_alarm_that_it_names():
    bench = Bench()
    controller = bench.controller
    controller.raise_alarm("crash")
    controller.raise_alarm("eye-dead")
    first = controller.condition.fault.number
    assert controller.acknowledge([first], bench.now_ns) == ""
    controller.raise_alarm("eye-dead")
    for stale in ([first], []):
        refusal = controller.acknowledge(stale, bench.now_ns)
        assert f"Alarm {controller.condition.fault.number} is waiting" in refusal
    bench.until(1000)
    assert (list(controller.condition.alarms), bench.toggles(100)) == (["crash", "eye-dead"], 0)


def test_the_camera_exposes_a_dead_photo_eye():
    bench = Bench()
    bench.tile(0, GOOD)
    bench.hear(Sighted(bench.position_mm - 50))
    bench.until(400)
    assert not bench.fault
    bench.hear(Sighted(bench.position_mm - 100))
    bench.until(1500)
    assert bench.fault == "eye-dead"
    assert all(catches(bench.pulses(), lead + 500) for lead in range(200, 300))


def test_a_sighting_waits_for_a_photo_eye_that_is_past_the_middle_of_the_view():
    bench = Bench()
    bench.hear(Sighted(bench.position_mm + 50))
    bench.tile(10, GOOD)
    bench.until(1000)
    assert not bench.fault


def test_an_encoder_that_stops_harder_than_a_belt_can_is_a_fault():
    bench = Bench(encoder=ENCODER)
    bench.ms_per_edge = 0
    bench.until(300)
    assert bench.fault == "encoder"


def slowed_to_a_stop(bench):
    for bench.ms_per_edge in (4, 10, 40):
        bench.until(bench.now_ms + 80)
    bench.ms_per_edge = 0


def test_tiles_that_pass_while_the_encoder_stands_are_a_fault():
    bench = Bench(encoder=ENCODER)
    slowed_to_a_stop(bench)
    bench.until(2000)
    assert not bench.fault
    bench.tile(2000)
    assert bench.fault == "encoder"


def test_with_an_encoder_a_reject_waits_for_a_stopped_belt():
    bench = Bench(encoder=ENCODER)
    bench.tile(0, BAD)
    bench.until(120)
    slowed_to_a_stop(bench)
    bench.until(5000)
    assert (bench.pulses(), bench.controller.status(bench.now_ns).speed_mm_s) == ([], 0)
    bench.ms_per_edge = 2
    bench.until(6000)
    assert bench.pulses() == [(5320, 5340)]  # It had done 120 + 40 + 16 + 4 mm of its 500.


def test_a_free_running_camera_brings_its_own_tiles():
    bench = Bench(camera=CameraSettings(mode_name="free-running"), photo_eye=None)
    for ms, verdict, whole in [(50, GOOD, True), (250, BAD, True), (650, GOOD, False)]:
        bench.until(ms)
        lead_mm = bench.position_mm - 50
        bench.hear(Found(lead_mm, lead_mm + 100, bench.now_ns, whole))
        bench.hear(Judged(lead_mm, verdict))
    bench.until(2000)
    assert [tile.fate for tile in bench.tiles] == ["passed", "diverted", "diverted"]
    assert bench.pulses()[0] == (700, 720)
    assert all(catches(bench.pulses(), ms) for ms in range(1000, 1200))


def test_the_trigger_fires_for_each_tile_and_often_enough_between_to_check_the_eye():
    camera = CameraSettings(mode_name="external-trigger", frame_rate=100)
    bench = Bench(camera=camera, signals=SignalSettings(trigger_pin=6))
    for ms in (7, 131, 290):
        bench.tile(ms, GOOD)
    bench.until(1000)
    times = [ms for ms, name, on in bench.changes if name == "trigger" and on]
    steps = [later - earlier for earlier, later in pairwise(times)]
    assert {157, 281, 440} <= set(times)
    assert min(steps) >= 10
    assert max(steps) <= 50


def test_with_an_encoder_no_gate_moves_at_start_until_the_belt_does():
    bench = Bench(gate(hold_mm=80, max_on_ms=500, lead_ms=20), cold=True, encoder=ENCODER)
    bench.ms_per_edge = 0
    bench.until(3000)
    assert (bench.pulses(), bench.fault) == ([], None)


def test_a_vision_process_that_fails_in_a_new_way_says_so():
    bench = Bench()
    for reason in ("It died.", "The model is damaged.", "The model is damaged."):
        bench.hear(Failed(reason))
    assert bench.events("alarm") == ["vision"] * 2
    assert "damaged" in bench.controller.condition.alarms["vision"].cause
