import json
import socket

from edge.cli import main
from edge.config.recipe import RecipeSettings
from edge.daemon.recipes import Recipes
from edge.model.recipe import read_recipe
from edge.sim.line_folder import line_folder
from edge.sim.simulation import STANDARD_LINE
from tests.edge.console.lines import FAST_BELT, free_port, relabelled
from tests.edge.journal.samples import tiles_in


def test_in_real_time_the_belt_sorts_as_on_the_virtual_clock(tmp_path, model_path, tiles_folder, capsys):
    (tmp_path / "belt.toml").write_text(FAST_BELT)

    def simulate(*words):
        log = tmp_path / "log"
        common = [
            model_path,
            tiles_folder,
            "--tiles",
            15,
            "-c",
            tmp_path / "belt.toml",
            "--json",
            "--log",
            log,
        ]
        assert main(["simulate", *map(str, [*common, *words])]) == 0
        return json.loads(capsys.readouterr().out), log.read_text()

    summary, log = simulate()
    assert simulate("--console", free_port(), "--journal", tmp_path / "line") == (summary, log)
    assert sum(tile.fate == "diverted" for tile in tiles_in(tmp_path / "line")) == summary["diverted"] > 0
    assert main(["config", str(tmp_path / "line/line.toml")]) == 0


def test_a_line_goes_on_as_it_was_left_until_its_model_is_another(tmp_path, model_path):
    def start():
        with line_folder(
            tmp_path / "line", STANDARD_LINE, model, read_recipe(model), tmp_path, free_port()
        ) as live:
            recipes = Recipes(live.model)
        return recipes, (recipes.chosen, recipes.read("first").settings.threshold)

    model = relabelled(model_path, tmp_path / "first.tilegate")
    relabelled(model_path, tmp_path / "second.tilegate")
    recipes, _ = start()
    recipes.write("first", recipes.read("first")._replace(settings=RecipeSettings(threshold=0.25)))
    recipes.choose("second")
    assert start()[1] == ("second", 0.25)
    relabelled(model_path, model, seed=5)
    assert start()[1] == ("first", None)


def test_a_port_in_use_is_named(tmp_path, model_path, tiles_folder, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = [model_path, tiles_folder, "--console", taken.getsockname()[1], "--journal", tmp_path]
        assert main(["simulate", *map(str, words)]) == 1
    assert "Give --console another" in capsys.readouterr().err


def test_a_real_line_s_files_are_never_overwritten(tmp_path, model_path, tiles_folder):
    (tmp_path / "line.toml").write_text(FAST_BELT)
    assert (
        main(
            [
                "simulate",
                *map(str, [model_path, tiles_folder, "--console", free_port(), "--journal", tmp_path]),
            ]
        )
        == 1
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == [FAST_BELT]
