"""Breaks each safety rule in the source, on purpose, and requires the test that guards it to fail."""

import __future__

import inspect
import sys
import textwrap
from functools import partial

import pytest

from edge.daemon.child import Child
from edge.line.condition import Condition
from edge.line.controller import Controller
from edge.line.gate import Gate
from edge.line.gates import Gates
from edge.line.ledger import Ledger
from edge.line.pins import Pins
from edge.line.tracker import Tracker
from edge.station.pairing import AreaPairing
from tests.edge.daemon import test_supervisor
from tests.edge.line import test_controller, test_gate, test_pins
from tests.edge.line.bench import BAD, GOOD
from tests.edge.line.test_pins import pi  # noqa: F401
from tests.edge.sim import test_line
from tests.edge.station import test_pairing


def on_the_belt(fault):
    return partial(test_line.test_each_fault_shows_its_signs_and_sends_no_tile_astray, fault)


BREAKS = {
    "1: a tile without a verdict passes": (
        Gates._lane_for,
        "choose_gate(tile.product.routing, None if tile.cause else tile.verdict)",
        'choose_gate(tile.product.routing, tile.verdict) if tile.verdict else ""',
        on_the_belt("slow_inspector"),
    ),
    "1: a late verdict counts": (
        Controller._take_verdict,
        " or tile.state or self._gates.deadline(tile) < self._now_ns",
        "",
        partial(
            test_controller.test_a_good_verdict_counts_until_the_gate_would_have_to_fire, 491, [(490, 510)]
        ),
    ),
    "1: tiles left by a restart are not swept": (
        Tracker.distrust,
        "self.doubts.start_over(until_mm + self.products.most_mm / 2)",
        "self.doubts.watched(-inf, until_mm)",
        on_the_belt("controller_crash"),
    ),
    "1: a gate for good tiles stays open for the next": (
        Gate._make_way,
        "now_ns < self.closing_due(other_mm, length_mm)",
        "now_ns < self._off_ns",
        partial(
            test_gate.test_a_gate_closes_before_a_tile_that_is_not_its_own,
            "passes",
            GOOD,
            BAD,
            {"pulse_ms": 300},
            [],
        ),
    ),
    "2: a hung vision process is left alone": (
        Child.tend,
        "now_ns > self._overdue_ns",
        "False",
        test_supervisor.test_field_failure_6_a_hung_vision_process_is_killed_and_never_waited_for,
    ),
    "3: the controller reads a clock": (
        Controller.advance,
        "self._now_ns = now_ns",
        'self._now_ns = now_ns = __import__("time").monotonic_ns()',
        test_controller.test_line_ok_is_off_while_starting_and_toggles_on_an_idle_belt,
    ),
    "4: a tile takes the next frame, whenever that was exposed": (
        AreaPairing._pair,
        "abs(centred_mm - lead_mm) > limit_mm",
        "False",
        test_pairing.test_field_failure_3_a_lost_trigger_does_not_shift_later_tiles,
    ),
    "5: a gate outstays its limit": (
        Gate._fire,
        "round(self.settings.max_on_ms * MS)",
        "NEVER",
        test_gate.test_a_gate_rests_after_reaching_its_limit,
    ),
    "5: the limit cuts a reject short before the line faults": (
        Gate._fire,
        "self._off_ns > self._limit_ns",
        "False",
        test_gate.test_the_line_faults_before_the_limit_cuts_a_reject_short,
    ),
    "5: an output twitches at start": (
        Pins.__init__,
        "active_high=high,",
        "active_high=high, initial_value=not high,",
        test_pins.test_field_failure_11_an_output_is_claimed_once_and_at_its_idle_level,
    ),
    "5: an output stays on at exit": (
        Pins.close,
        "steps.callback(device.off)",
        "pass",
        test_pins.test_field_failure_13_outputs_are_left_idle_and_never_floating,
    ),
    "6: line-OK toggles on through a fault": (
        Condition.update,
        'if state in ("starting", "fault") or',
        'if state == "starting" or',
        on_the_belt("stuck_gate"),
    ),
    "6: line-OK comes back by itself after a lapse": (
        Controller._watch,
        "self.condition.has_lapsed(now_ns)",
        "False",
        partial(
            test_controller.test_line_ok_does_not_come_back_by_itself_once_it_has_lapsed,
            450,
            "line-ok-lapsed",
        ),
    ),
    "7: a fate is recorded on a belt that may have stopped": (
        Ledger._fate,
        "min(position_mm, self._sure_mm)",
        "position_mm",
        test_controller.test_without_an_encoder_a_fault_settles_no_fate_that_the_stopping_belt_may_deny,
    ),
    "7: the camera does not check the photo-eye": (
        Tracker._check_sighting,
        'self._fault("eye-dead")',
        "self.doubts.start_over(point_mm)",
        on_the_belt("dead_eye"),
    ),
    "7: a stuck gate goes unnoticed": (
        Gate.advance,
        'self._alarm("unconfirmed")',
        "pass",
        on_the_belt("stuck_gate"),
    ),
}


@pytest.mark.parametrize("rule", BREAKS)
def test_breaking_a_rule_fails_its_test(rule, request, monkeypatch):
    method, old, new, guard = BREAKS[rule]
    source = textwrap.dedent(inspect.getsource(method))
    assert source.count(old) == 1
    broken = {}
    code = compile(source.replace(old, new), rule, "exec", __future__.annotations.compiler_flag)
    exec(code, vars(sys.modules[method.__module__]), broken)
    monkeypatch.setattr(method, "__code__", broken[method.__name__].__code__)
    fixtures = {name: request.getfixturevalue(name) for name in inspect.signature(guard).parameters}
    with pytest.raises(AssertionError):
        guard(**fixtures)
