import json
from importlib.resources import files
from pathlib import Path

import pytest
from msgspec.structs import replace

from benchmarks.line_faults import ASTRAY, LAYOUTS, READY, random_line, run_random_line, run_slice
from edge.config import load_config
from edge.config.camera import CameraSettings
from edge.config.line import BeltSettings, GateSettings
from edge.sim.faults import FAULTS
from edge.sim.line import VirtualLine
from edge.sim.simulation import STANDARD_LINE
from edge.terms.records import TileRecord
from edge.terms.units import MS, S
from edge.terms.verdict import Verdict
from tests.edge.line.bench import BAD

GOOD = Verdict("A", 0.1, reject=False)

SIGNS = {
    "camera_stall": ({"vision"}, True),
    "dropped_frames": (set(), True),
    "late_frames": (set(), True),
    "slow_inspector": (set(), True),
    "inspector_crash": ({"vision"}, True),
    "bouncing_eye": (set(), False),
    "belt_stop": (set(), False),
    "speed_change": (set(), False),
    "full_disk": ({"journal"}, False),
    "clock_jump": (set(), False),
    "stuck_eye": ({"eye-stuck"}, True),
    "dead_eye": ({"eye-dead"}, True),
    "dead_encoder": ({"encoder"}, True),
    "stuck_gate": ({"unconfirmed", "gate-stuck"}, True),
    "controller_crash": ({"crash", "stranded"}, True),
    "controller_stall": ({"line-ok-lapsed"}, True),
    "restart": (set(), True),
}
"""The alarms that each fault raises, and whether it costs tiles their inspection."""


def astray(summary):
    return {key: count for key in ASTRAY if (count := getattr(summary, key))}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_shows_its_signs_and_sends_no_tile_astray(fault):
    summary = run_slice(STANDARD_LINE, 200, seed=1, faults=[fault], rate=0.04)
    assert (summary.tiles, astray(summary)) == (200, {})
    assert summary.injected[fault] >= 3
    assert (set(summary.alarms) - {"uninspected"}, summary.uninspected > 0) == SIGNS[fault]


SEEDS = [*range(16), 32, 55, 36, 152, 454]
"""The last three try a sweep from a dead encoder, a stop under a sweep, and a bouncing eye on a coarse encoder."""


@pytest.mark.parametrize("seed", SEEDS)
def test_on_a_random_line_with_all_faults_at_once_no_tile_goes_astray(seed):
    summary = run_random_line(seed, 400, rate=0.01, products=seed in range(0, 16, 2))
    assert (summary.tiles, astray(summary)) == (400, {})
    assert len(summary.injected) >= 10


@pytest.mark.parametrize("seed", [2048, 2261, 2286])
def test_a_gate_that_sticks_in_a_sweep_or_is_given_up_at_a_stop_sends_no_tile_astray(seed):
    assert astray(run_random_line(seed, 500, rate=0.006, products=False)) == {}


def product(name, **settings):
    return replace(READY, recipe=replace(READY.recipe, name=name, product=json.dumps(settings)))


SMALL = product(
    "small", belt={"tile_length_mm": 100, "speed_mm_s": 400}, lane=[{"gate": "B", "classes": ["A"]}]
)
LARGE = product("large", belt={"tile_length_mm": 400}, lane=[{"gate": "B"}])
DARK = product("dark", camera={"exposure_us": 900})
TWO_LANES = replace(
    STANDARD_LINE,
    gates=(
        *STANDARD_LINE.gates,
        GateSettings(name="B", pin=5, distance_mm=1100, takes="passes", classes=("B",)),
    ),
)


@pytest.mark.parametrize(
    ("fault", "others", "loses_tiles"),
    [
        ("changeover", [SMALL, LARGE], False),
        ("changeover", [DARK], True),
        ("failed_changeover", [DARK], True),
        ("stray_tile", [SMALL], False),
    ],
)
def test_a_changeover_costs_tiles_only_if_the_camera_restarts_and_raises_no_alarm(fault, others, loses_tiles):
    summary = run_slice(TWO_LANES, 300, seed=1, faults=[fault], rate=0.06, others=others)
    assert summary.injected[fault] >= 10
    assert (astray(summary), summary.alarms, summary.uninspected > 0) == ({}, {}, loses_tiles)


def test_the_referee_sees_a_stray_of_the_same_size_that_is_sorted_by_the_wrong_recipe():
    assert run_slice(TWO_LANES, 300, 1, ["stray_tile"], 0.06, others=[product("other")]).misjudged > 0


def test_those_lines_have_every_layout_with_and_without_an_encoder():
    lines = [random_line(seed).config for seed in SEEDS]
    assert {frozenset(gate.name for gate in line.gates) for line in lines} == set(map(frozenset, LAYOUTS))
    assert {line.encoder is None for line in lines} == {True, False}


def with_gate(config=STANDARD_LINE, **settings):
    return replace(config, gates=(replace(config.gates[0], **settings),))


FAST = replace(
    STANDARD_LINE,
    belt=BeltSettings(speed_mm_s=1500, tile_length_mm=75, camera_mm=200),
    encoder=None,
    camera=CameraSettings(frame_rate=60),
)


@pytest.mark.parametrize("takes", ["passes", "rejects"])
@pytest.mark.parametrize(
    ("config", "gap_tiles", "alarms"),
    [
        (with_gate(hold_mm=150, max_on_ms=60_000, confirm_pin=None), (0.2, 0.2), {"gate-crowded"}),
        (with_gate(FAST, confirm_pin=None), (0.2, 0.6), set()),
        (with_gate(pulse_ms=900, max_on_ms=60_000, confirm_pin=None), (0.2, 0.6), set()),
    ],
    ids=["flap", "fast", "long pulse"],
)
def test_an_open_gate_takes_no_tile_but_its_own(config, gap_tiles, alarms, takes):
    summary = run_slice(with_gate(config, takes=takes), 600, seed=0, faults=[], gap_tiles=gap_tiles)
    assert (astray(summary), summary.lifted_off, summary.uninspected, set(summary.alarms)) == (
        {},
        0,
        0,
        alarms,
    )


def test_a_held_up_controller_does_not_let_the_relay_restart_the_belt():
    line = VirtualLine(replace(with_gate(confirm_pin=None), encoder=None), lambda _: BAD, READY, 50)
    line.run_until(6 * S)
    line.stall_controller(450 * MS)
    line.run_until(10 * S)
    assert (line.belt.relay_closed, line.controller.condition.fault.code) == (False, "line-ok-lapsed")
    line.run()
    assert astray(line.summary) == {}


@pytest.mark.parametrize("verdict", [GOOD, BAD])
def test_a_restart_without_an_encoder_raises_nothing_and_claims_no_tile_that_it_left(verdict):
    config = replace(with_gate(confirm_pin=None), encoder=None)
    for stop_ms in range(6000, 6400, 37):
        entries = []
        line = VirtualLine(config, lambda _: verdict, READY, 40, on_record=entries.append)
        line.run_until(stop_ms * MS)
        line.restart_controller(S)
        line.run()
        assert (astray(line.summary), set(line.summary.alarms) - {"rejects-in-a-row"}) == ({}, set())
        assert any(getattr(record, "fate", "") == "left on belt" for _, record in entries)


@pytest.mark.parametrize(("verdict", "alarms"), [(GOOD, {"crash"}), (BAD, {"crash", "stranded"})])
def test_after_a_crash_the_belt_starts_by_itself_only_if_no_reject_can_have_coasted_past(verdict, alarms):
    config = with_gate(distance_mm=1200)
    line = VirtualLine(config, lambda _: verdict, READY, 40)
    line.run_until(6 * S)
    line.crash_controller(S)
    line.run()
    assert (astray(line.summary), set(line.summary.alarms) - {"rejects-in-a-row"}) == ({}, alarms)


def test_the_printed_configuration_passes_no_tile_unproven():
    config = load_config(Path(str(files("edge.config") / "line.toml")))
    summary = run_slice(config, 600, seed=0, rate=0.01)
    assert (astray(summary), set(summary.injected)) == ({}, set(FAULTS))


def test_the_referee_sees_a_mistake_in_the_controllers_routing(monkeypatch):
    monkeypatch.setattr("edge.line.gates.choose_gate", lambda _, verdict: "" if verdict else "reject")
    summary = run_slice(STANDARD_LINE, 100, seed=0, faults=[])
    assert summary.misrouted == summary.passed_unproven > 10


def test_the_referee_sees_a_rejected_class_that_passes():
    line = VirtualLine(STANDARD_LINE, lambda _: Verdict("C", 0.2, reject=False), READY, 20)
    line.run()
    assert (line.summary.misrouted, line.summary.passed_unproven) == (20, 20)


def test_a_belt_that_keeps_its_speed_needs_no_encoder():
    faults = [name for name in FAULTS if name not in ("belt_stop", "speed_change", "dead_encoder")]
    summary = run_slice(replace(STANDARD_LINE, encoder=None), 1200, seed=3, faults=faults, rate=0.008)
    assert (astray(summary), set(summary.injected)) == ({}, set(faults))


def test_the_same_seed_gives_the_same_run():
    first, again, other = (run_slice(STANDARD_LINE, 150, seed, rate=0.02) for seed in (5, 5, 6))
    assert first == again != other


def test_the_referee_sees_tiles_escape_from_a_line_that_lacks_a_sensor():
    unwatched = replace(STANDARD_LINE.gates[0], confirm_pin=None)
    summary = run_slice(
        replace(STANDARD_LINE, gates=(unwatched,)), 500, seed=2, faults=["stuck_gate"], rate=0.1
    )
    assert summary.misrecorded >= summary.misrouted >= summary.passed_unproven > 0


def test_a_clock_jump_and_a_full_disk_lose_no_record():
    entries = []
    faults = {"faults": ["clock_jump", "full_disk"], "fault_rate": 0.05}
    VirtualLine(STANDARD_LINE, lambda _: GOOD, READY, 200, on_record=entries.append, **faults).run()
    tiles = [(at_ms, record) for at_ms, record in entries if isinstance(record, TileRecord)]
    assert [(record.number, record.fate) for _, record in tiles] == [(n + 1, "passed") for n in range(200)]
    assert [at_ms for at_ms, _ in tiles] != sorted(at_ms for at_ms, _ in tiles)


def test_it_can_be_paced_from_outside_and_watched_meanwhile():
    line = VirtualLine(STANDARD_LINE, lambda _: GOOD, READY, 30)
    line.run_until(5 * S)
    status = line.controller.status(5 * S)
    assert (status.state, status.speed_mm_s, line.finished) == ("running", pytest.approx(600), False)
    assert status.in_flight
    line.run()
    assert (line.summary.tiles, line.summary.diverted) == (30, 0)
