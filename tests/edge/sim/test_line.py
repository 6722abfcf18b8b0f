import pytest
from msgspec.structs import replace

from benchmarks.line_faults import LINES, run_slice
from edge.sim.faults import FAULTS
from edge.sim.line import VirtualLine
from edge.sim.simulation import STANDARD_LINE
from edge.terms.records import TileRecord
from edge.terms.units import S
from tests.edge.line.bench import GOOD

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
    "controller_crash": (set(), True),
}
"""The alarms that each fault raises, and whether it costs tiles their inspection."""


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_shows_its_signs_and_sends_no_tile_astray(fault):
    summary = run_slice(STANDARD_LINE, 200, seed=1, faults=[fault], rate=0.04)
    assert (summary.tiles, summary.misrouted, summary.passed_unproven) == (200, 0, 0)
    assert summary.injected[fault] >= 3
    assert (set(summary.alarms) - {"uninspected"}, summary.uninspected > 0) == SIGNS[fault]


@pytest.mark.parametrize("name", LINES)
def test_with_all_faults_at_once_no_tile_goes_astray(name):
    summary = run_slice(LINES[name], 1200, seed=2, rate=0.008)
    assert (summary.misrouted, summary.passed_unproven) == (0, 0)
    assert set(summary.injected) == set(FAULTS)


def test_a_belt_that_keeps_its_speed_needs_no_encoder():
    faults = [name for name in FAULTS if name not in ("belt_stop", "speed_change", "dead_encoder")]
    summary = run_slice(replace(STANDARD_LINE, encoder=None), 1200, seed=3, faults=faults, rate=0.008)
    assert (summary.misrouted, summary.passed_unproven, set(summary.injected)) == (0, 0, set(faults))


def test_the_same_seed_gives_the_same_run():
    first, again, other = (run_slice(STANDARD_LINE, 150, seed, rate=0.02) for seed in (5, 5, 6))
    assert first == again != other


def test_the_referee_sees_tiles_escape_from_a_line_that_lacks_a_sensor():
    unwatched = replace(STANDARD_LINE.gates[0], confirm_pin=None)
    summary = run_slice(
        replace(STANDARD_LINE, gates=(unwatched,)), 500, seed=2, faults=["stuck_gate"], rate=0.1
    )
    assert summary.misrouted >= summary.passed_unproven > 0


def test_a_clock_jump_and_a_full_disk_lose_no_record():
    entries = []
    faults = {"faults": ["clock_jump", "full_disk"], "fault_rate": 0.05}
    VirtualLine(STANDARD_LINE, lambda _: GOOD, 200, on_record=entries.append, **faults).run()
    tiles = [(at_ms, record) for at_ms, record in entries if isinstance(record, TileRecord)]
    assert [(record.number, record.fate) for _, record in tiles] == [(n + 1, "passed") for n in range(200)]
    assert [at_ms for at_ms, _ in tiles] != sorted(at_ms for at_ms, _ in tiles)


def test_it_can_be_paced_from_outside_and_watched_meanwhile():
    line = VirtualLine(STANDARD_LINE, lambda _: GOOD, 30)
    line.run_until(5 * S)
    status = line.controller.status(5 * S)
    assert (status.state, status.speed_mm_s, line.finished) == ("running", pytest.approx(600), False)
    assert status.in_flight
    line.run()
    assert (line.summary.tiles, line.summary.diverted) == (30, 0)
