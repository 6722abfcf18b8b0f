"""The real daemon changes between two products of different size and exposure, with tiles on the belt."""

import itertools
import time
from collections import Counter
from random import Random

import pytest

from edge.cli import main
from edge.daemon.control import ask_to_change
from edge.daemon.recipes import Recipes
from edge.terms.changes import SelectRecipe
from tests.deploy.lines import id_of, journal_of, variant
from tests.edge.daemon.running import ENCODER, Running, wait_for
from tests.edge.daemon.two_products import DARK, LENGTHS_MM, LONGEST_US, PATTERN, write_products


def tilegate(path, *words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deploy.hosts.NICENESS", 0)  # Every later test would keep the lower priority.
        return main([*map(str, words), "--config", str(path)])


def add_dark(path):
    assert tilegate(path, "deploy", "push", path.with_name("dark.tilegate"), "--recipe", "dark") == 0
    path.with_name("dark.toml").write_text(f"{DARK}[camera]\nexposure_us = 400\n")
    assert tilegate(path, "recipe", "set", "dark", path.with_name("dark.toml")) == 0


def switch(daemon, name):
    outcome = ask_to_change(daemon.config.runtime_folder, SelectRecipe(name=name), 20)
    assert outcome.done
    return outcome.problem


def judged_some(daemon):
    """One tile that came after this moment."""
    last = max((tile.number for tile in daemon.status().in_flight), default=0)
    wait_for(lambda: any(tile.number > last and tile.label for tile in daemon.status().in_flight))


def ruling(daemon):
    """Holds the journal against what the belt saw, tile by tile. Returns how many met each end."""
    count = (status := daemon.status()).counts.tiles + len(status.in_flight)
    wait_for(lambda: daemon.status().counts.tiles >= count)
    assert daemon.status().alarms == []
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0
    on_belt, ends = [line for line in daemon.log() if "tile" in line][:count], Counter()
    models = {name: id_of(daemon.config.model.with_stem(name)) for name in LENGTHS_MM}
    for seen, tile, kind in zip(on_belt, journal_of(daemon.config)[0], itertools.cycle(PATTERN)):
        assert (tile.number, tile.recipe, tile.gate) == (seen["tile"], seen["recipe"], seen["gate"])
        if tile.verdict == "uninspected":
            assert (seen["gate"], tile.cause) == ("reject", "changeover")
        else:
            assert (tile.model, bool(seen["gate"])) == (models[seen["recipe"]], kind == "bad")
            assert tile.length_mm == pytest.approx(LENGTHS_MM[seen["recipe"]], abs=2)
        ends[seen["recipe"], "lost" if tile.verdict == "uninspected" else kind] += 1
    assert ends.total() == count
    return ends


def change_over(daemon, times):
    rng = Random(0)
    for name in itertools.islice(itertools.cycle(["dark", "light"]), times):
        time.sleep(rng.uniform(0, 0.3))
        assert daemon.status().in_flight
        assert switch(daemon, name) == ""
        judged_some(daemon)


@pytest.mark.parametrize("encoder", ["", ENCODER], ids=["steady", "encoder"])
def test_each_tile_is_judged_by_its_own_recipe_and_a_failure_leaves_the_old_one(
    tmp_path, model_path, tiles_folder, encoder
):
    path, env = write_products(tmp_path, model_path, tiles_folder, encoder)
    add_dark(path)
    (tmp_path / "slow.toml").write_text(f"{DARK}[camera]\nexposure_us = {2 * LONGEST_US}\n")
    unrecorded = variant(model_path, tmp_path / "any.tilegate")
    assert (
        tilegate(path, "deploy", "push", unrecorded, "--recipe=slow", "--settings", tmp_path / "slow.toml")
        == 0
    )
    with Running(path, env=env) as daemon:
        daemon.wait_for_state("running")
        judged_some(daemon)
        vision = daemon.vision
        change_over(daemon, 4)
        assert f"exposure_us = {LONGEST_US}" in switch(daemon, "slow")
        assert (daemon.status().recipe, Recipes(daemon.config.model).chosen) == ("light", "light")
        judged_some(daemon)
        assert daemon.vision == vision
        ends = ruling(daemon)
    assert min(ends[name, "good"] + ends[name, "bad"] for name in LENGTHS_MM) >= 2
    assert not ends["light", "lost"] > ends["light", "good"] + ends["light", "bad"]
