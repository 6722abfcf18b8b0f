"""The watch alone, on made-up numbers."""

from random import Random

import pytest

from edge.config.line import LimitSettings
from edge.line.drift import DriftWatch
from edge.terms.messages import Changed, Failed, Judged, Ready, Recipe, ShadowModel
from edge.terms.signs import Sign, Signs
from edge.terms.verdict import Verdict
from tests.edge.line.bench import Bench

SIGNS = Signs(
    (
        Sign("Brightness", "log", ("light", "light"), usual=(-0.5, 0.5), margins=(0.2, 0.2)),
        Sign("pits"),
        Sign("A cell", "log", ("lens", "lens")),
    ),
    threshold=0.5,
)
RECIPE = Recipe("white", signs=SIGNS)


def tiles(count, brightness=0.0, pits=0.0, cell=0.0, score=0.1):
    rng = Random(count)
    for _ in range(count):
        first, second, third = (rng.gauss(mean, 0.05) for mean in (brightness, pits, cell))
        yield Verdict("good", score, score >= 0.5, features=(first, second), cells=(third,))


def after(*stretches):
    watch = DriftWatch(SIGNS)
    for stretch in stretches:
        for verdict in stretch:
            watch.add(verdict)
    return watch.drift


@pytest.mark.parametrize(
    ("shift", "cause"),
    [
        ({"brightness": -0.1}, "light"),
        ({"cell": -0.1}, "lens"),
        ({"pits": 0.3}, "product"),
        ({"brightness": -0.1, "pits": 0.3}, "light"),
    ],
)
def test_a_shift_is_named_and_the_alarm_ends_with_it(shift, cause):
    assert after(tiles(2000), tiles(700, **shift)).cause == cause
    assert after(tiles(2000), tiles(700, **shift), tiles(2500)) is None


def test_a_second_and_stronger_cause_takes_over():
    assert after(tiles(2000), tiles(700, pits=0.3), tiles(700, pits=0.3, cell=-0.2)).cause == "lens"


def test_a_shift_too_small_to_matter_is_let_be():
    assert after(tiles(2000), tiles(6000, brightness=-0.025)) is None


def half_rejected(count):
    pairs = zip(tiles(count // 2, pits=1, score=0.9), tiles(count // 2, pits=1), strict=True)
    return [tile for pair in pairs for tile in pair]


def test_escapes_amid_a_burst_of_defects_are_no_drift_unless_it_lasts():
    assert after(tiles(2000), [*half_rejected(380), *tiles(400)] * 10) is None
    assert after(tiles(2000), half_rejected(2000)).cause == "product"


def test_two_odd_batches_close_together_are_no_drift():
    watch = DriftWatch(SIGNS)
    for verdict in (*tiles(5000), *tiles(200, cell=0.2), *tiles(100), *tiles(150, cell=0.2), *tiles(1000)):
        watch.add(verdict)
        assert watch.drift is None


def test_a_thumb_print_that_has_every_tile_rejected_is_still_named():
    assert after(tiles(2000), tiles(300, cell=-0.3, score=0.9), tiles(1000)) is None
    assert after(tiles(2000), tiles(1000, cell=-0.3, score=0.9)).cause == "lens"


def test_a_line_that_starts_far_from_its_training_is_told_so():
    assert after(tiles(700, brightness=-0.4)) is None
    assert after(tiles(700, brightness=-0.8)) == ("light", "Brightness is 55% lower than in training.")


def drifted(**sections):
    bench = Bench(**sections)
    bench.hear(Ready("first", recipe=RECIPE))
    for verdict in (*tiles(1500), *tiles(700, brightness=-0.2)):
        bench.controller.hear(Judged(-1.0, verdict), bench.now_ns)
    return bench


def test_drift_raises_the_alarm_output_and_sorting_goes_on():
    bench = drifted()
    bench.until(300)
    (alarm,) = bench.controller.condition.alarms.values()
    assert (alarm.code, alarm.fault, bench.controller.condition.state) == ("drift-light", False, "running")
    assert "lower than at the start" in alarm.cause
    assert "lamp" in alarm.remedy
    assert [off for _, off in bench.pulses("alarm")] == [None]
    assert not drifted(limits=LimitSettings(drift=False)).controller.condition.alarms


@pytest.mark.parametrize(
    ("events", "forgets"),
    [
        ([Changed(1, Ready("second", recipe=RECIPE))], True),
        ([Changed(1, Ready("first", recipe=Recipe("grey", signs=SIGNS)))], True),
        ([Changed(1, Ready("first", recipe=Recipe("white", threshold=0.3, signs=SIGNS)))], False),
        ([Changed(1, Ready("first", recipe=RECIPE), ShadowModel("shadow", "", ()))], False),
        ([Failed("stalled"), Ready("first", recipe=RECIPE)], False),
        ("acknowledge", True),
    ],
)
def test_only_another_model_or_recipe_or_an_operator_starts_it_afresh(events, forgets):
    bench = drifted()
    if events == "acknowledge":
        bench.acknowledge()
    else:
        for event in events:
            bench.hear(event)
    for verdict in tiles(1500, brightness=-0.2):
        bench.controller.hear(Judged(-1.0, verdict), bench.now_ns)
    assert list(bench.controller.condition.alarms) == ([] if forgets else ["drift-light"])


def test_acknowledging_a_fault_does_not_accept_the_drift():
    bench = drifted()
    bench.controller.raise_alarm("eye-stuck")
    bench.acknowledge()
    assert list(bench.controller.condition.alarms) == ["drift-light"]
