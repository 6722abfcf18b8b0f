"""The controller's half of a changeover. The line's own tiles are 100 mm, and its gate is 450 mm from the photo-eye."""

import json

from edge.line.controller import Controller
from edge.terms.alarms import Unacknowledged
from edge.terms.messages import Changed, ChangeOver, Entered, Judged, Prepared, Ready, Recipe
from edge.terms.units import MS
from tests.edge.line.bench import BAD, ENCODER, GOOD, Bench, catches, line


def ready(name, **belt):
    return Ready(name, recipe=Recipe(name, product=json.dumps({"belt": belt})))


LONG, SHORT, SLOW = (
    ready("long", tile_length_mm=300),
    ready("short", tile_length_mm=40),
    ready("slow", speed_mm_s=500),
)


def change(bench, running):
    bench.hear(Prepared(running.recipe))
    bench.hear(Changed(1, running))


def test_a_changeover_waits_for_the_gap_and_each_tile_is_aimed_at_by_its_own_length():
    bench = Bench()
    bench.eye(True, 100)
    bench.until(150)
    bench.hear(Prepared(LONG.recipe))
    assert ChangeOver() not in bench.told
    bench.eye(False, 200)
    bench.until(210)
    assert bench.told[-1] == ChangeOver()
    bench.judge(BAD)
    bench.hear(Changed(1, LONG))
    bench.tile(220, BAD, length=300)
    bench.until(2000)
    assert bench.pulses() == [(600, 620), (820, 840)]
    assert [(tile.recipe, tile.model, tile.fate) for tile in bench.tiles] == [
        ("", "model", "diverted"),
        ("long", "long", "diverted"),
    ]


def test_a_verdict_by_another_recipe_is_thrown_away_and_a_failure_brings_the_old_product_back():
    bench = Bench()
    bench.hear(Prepared(LONG.recipe))
    bench.tile(10, GOOD, length=300)
    bench.hear(Changed(1, Ready("model"), problem="The camera would not start."))
    bench.tile(400, GOOD)
    bench.until(2000)
    assert [(tile.cause, tile.verdict, tile.fate) for tile in bench.tiles] == [
        ("changeover", None, "diverted"),
        ("", GOOD, "passed"),
    ]


def test_a_shadow_s_news_does_not_undo_a_changeover_that_is_under_way():
    bench = Bench()
    bench.hear(Prepared(LONG.recipe))
    bench.hear(Changed(0, Ready("model"), problem="The shadow stopped."))
    assert bench.controller.products.coming.name == "long"


def test_a_much_shorter_stray_is_hit_in_its_middle():
    bench = Bench()
    bench.tile(100, GOOD, length=20)
    bench.until(1500)
    assert any(on - 5 <= 100 + 10 + 450 <= off + 5 for on, off in bench.pulses())
    assert bench.tiles[0].cause == "wrong length"


def test_without_an_encoder_another_speed_needs_an_empty_belt():
    bench = Bench()
    bench.tile(10, GOOD)
    bench.until(120)
    bench.hear(Prepared(SLOW.recipe))
    assert "Let the belt run empty" in bench.told[-1].refusal
    bench.until(1000)
    before_mm = bench.position_mm
    change(bench, SLOW)
    bench.until(1200)
    assert bench.position_mm == before_mm + 100
    bench.tile(3000, BAD, length=200)
    bench.until(5000)
    assert (bench.pulses()[-1], bench.fault) == ((4000, 4020), None)


def test_with_an_encoder_the_speed_changes_under_the_tiles():
    bench = Bench(encoder=ENCODER)
    bench.tile(10, BAD)
    bench.until(120)
    change(bench, SLOW)
    bench.until(1000)
    assert ChangeOver() in bench.told and catches(bench.pulses(), 510)


def test_another_speed_does_not_restart_the_sweep_while_people_clear_a_fault():
    bench = Bench()
    bench.controller.raise_alarm("eye-dead")
    bench.watching = False
    bench.until(3000)
    pulses = bench.pulses()
    change(bench, SLOW)
    bench.until(6000)
    assert bench.pulses() == pulses


def test_the_next_run_sweeps_for_the_shortest_tile_that_may_be_left():
    bench = Bench()
    change(bench, SHORT)
    change(bench, LONG)
    left = bench.controller.left_by_a_stop
    assert left.lengths_mm == (40, 300)
    bench.until(3000)
    assert bench.controller.left_by_a_stop.lengths_mm == (300, 300)

    def pulses(before):
        controller = Controller(line(), 0, before=before, recipe=LONG.recipe)
        for ms in range(1000):
            controller.advance(ms * MS)
        return controller.switches.count(("gate:reject", True))

    assert pulses(left) >= 1000 / (20 + 40 / 3) - 1 > pulses(Unacknowledged())


def test_a_recipe_that_is_being_set_up_rejects_all_and_raises_nothing():
    bench = Bench()
    change(bench, Ready("", recipe=Recipe("new")))
    for number in range(40):
        bench.tile(10 + 200 * number)
        bench.hear(
            Judged([each for each in bench.told if isinstance(each, Entered)][-1].lead_mm, None, "set-up")
        )
    bench.until(9000)
    assert ({tile.fate for tile in bench.tiles}, len(bench.tiles), bench.events("alarm")) == (
        {"diverted"},
        40,
        [],
    )
