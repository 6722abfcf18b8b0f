from random import Random

from msgspec.structs import replace

from edge.line.recurrence import Recurrence
from edge.terms.defects import Defect
from tests.edge.line.bench import BAD, GOOD, Bench


def flawed(kind, x, y, size=0.01):
    return replace(BAD, defects=(Defect(kind, 0.9, (0, 0, 1, 1), 3, 5, "face", (x, y, x + size, y + size)),))


def test_defects_that_fall_anywhere_and_chips_at_any_corner_raise_nothing():
    rng, watch = Random(0), Recurrence()
    for _ in range(10_000):
        assert not watch.add(flawed("spot", rng.random() * 0.99, rng.random() * 0.99))
        assert not watch.add(flawed("chip", rng.choice([0, 0.99]), rng.choice([0, 0.99])))
        assert not watch.add(flawed("stain", rng.random() * 0.2, rng.random() * 0.2, 0.8))


def test_a_dirty_punch_is_found_among_other_spots():
    rng, watch, said = Random(0), Recurrence(), []
    for tile in range(240):
        spot = flawed("spot", rng.random(), rng.random()) if tile % 10 == 5 else GOOD
        said.append(watch.add(flawed("spot", 0.3 + rng.random() / 100, 0.69) if tile % 30 == 0 else spot))
    assert next(filter(None, said)).startswith("It is spot, 31% from the left and 70% from the top, on ")


def test_the_alarm_lasts_until_it_is_acknowledged_and_then_counts_anew():
    bench = Bench()
    for number in range(6):
        bench.tile(1000 * number + 10, flawed("spot", 0.3, 0.3) if number < 5 else GOOD)
        assert ("same-place" in bench.controller.condition.alarms) == (number >= 4)
    bench.acknowledge()
    bench.tile(7000, flawed("spot", 0.3, 0.3))
    assert (bench.controller.condition.state, bench.controller.condition.alarms) == ("running", {})
