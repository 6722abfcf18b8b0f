import shutil

import pytest

from edge.cli import main
from edge.daemon.control import GetTiles, ask, ask_for_reply
from edge.daemon.recipes import Recipes
from edge.files.pictures import find_pictures
from edge.terms.changes import SelectRecipe, SetRules, SetThreshold, UseModel
from edge.terms.errors import TilegateError
from edge.terms.rules import Rules
from tests.edge.console.lines import relabelled
from tests.edge.daemon.running import Running, wait_for, write_line


def test_recipe_and_threshold_outlive_a_restart_and_a_threshold_stays_with_its_model(
    tmp_path, model_path, tiles_folder
):
    first = shutil.copy(model_path, tmp_path / "first.tilegate")
    relabelled(model_path, tmp_path / "second.tilegate")
    other = relabelled(model_path, tmp_path / "other.bundle", seed=5)
    path = write_line(tmp_path, first, find_pictures(tiles_folder / "good")[:1])

    def change(daemon, request):
        ask(daemon.config.runtime_folder, request)
        return wait_for(lambda: not (status := daemon.status()).switching and status)

    with Running(path) as daemon:
        trained = daemon.wait_for_state("running").threshold
        assert "cannot name a recipe" in change(daemon, SelectRecipe(name="../first")).switch_problem
        assert change(daemon, SelectRecipe(name="second")).recipe == "second"
        assert change(daemon, SetThreshold(threshold=1e-9)).threshold == 1e-9
        assert change(daemon, SelectRecipe(name="first")).threshold == trained
        assert change(daemon, SelectRecipe(name="second")).threshold == 1e-9
    with Running(path) as daemon:
        status = daemon.wait_for_state("running")
        assert (status.recipe, status.threshold, status.model_threshold) == ("second", 1e-9, trained)
        tiles = wait_for(lambda: ask_for_reply(daemon.config.runtime_folder, GetTiles()).tiles)
        assert (tiles[0].verdict.rejected_for, tiles[0].recipe) == ("score", "second")
        stored = (tmp_path / "second.tilegate").read_bytes()
        assert change(daemon, UseModel(path=str(other))).threshold == trained
        assert change(daemon, SetThreshold(threshold=0.25)).threshold == 0.25
        assert "would be lost" in change(daemon, SetRules(rules=Rules(grades=("A",)))).switch_problem
        assert (tmp_path / "second.tilegate").read_bytes() == stored


def test_the_line_never_starts_on_another_products_model(tmp_path, model_path, capsys):
    first = shutil.copy(model_path, tmp_path / "first.tilegate")
    Recipes(first).choose("gone")
    assert main(["run", "--config", str(write_line(tmp_path, first, []))]) == 1
    assert "`gone` was running" in capsys.readouterr().err
    (tmp_path / "first.recipes.json").write_text("{")
    with pytest.raises(TilegateError, match="damaged"):
        Recipes(first).current()
