"""`tilegate recipe`, and a recipe as the one thing that is pushed, rolled back, copied and exported."""

import json
import zipfile

import msgspec
import pytest

from edge import Inspector
from edge.cli import main
from edge.config import load_config
from edge.config.recipe import for_product
from edge.daemon.recipes import Recipes
from edge.model.recipe import RecipeFile, read_recipe
from edge.station.optics import Optics
from tests.deploy.lines import id_of, variant, write_own_line

SECOND = (
    '[[gate]]\nname = "second"\npin = 5\ndistance_mm = 1500\ntakes = "passes"\nclasses = ["good"]\n[signals]'
)
BIG = """threshold = 0.25
[belt]
tile_length_mm = 300
speed_mm_s = 600
[camera]
exposure_us = 350
[[lane]]
gate = "second"
grades = ["B"]
[rules]
grades = ["A", "B"]
"""


@pytest.fixture
def line(tmp_path, model_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_own_line(tmp_path, model_path, [], [("[signals]", SECOND)])
    (tmp_path / "big.toml").write_text(BIG)

    def tilegate(*words, status=0):
        assert main([*map(str, words), "--config", str(path)]) == status
        said = capsys.readouterr()
        return said.err if status else said.out

    tilegate.config = load_config(path)
    tilegate.recipes = Recipes(tilegate.config.model)
    return tilegate


def test_a_second_product_brings_its_own_exposure_and_a_model_for_it_must_match(line, model_path, tmp_path):
    record = msgspec.to_builtins(Optics(line.config.camera).record)
    dark = variant(model_path, tmp_path / "dark.tilegate", camera=record | {"exposure_us": 350})
    assert "exposure_us was 350 and is now 500" in line("deploy", "push", dark, status=1)
    line("deploy", "push", dark, "--recipe", "dark")
    assert "350 µs" in line("recipe", "list").splitlines()[0]
    usual = variant(model_path, tmp_path / "usual.tilegate", camera=record)
    assert "exposure_us was 500 and is now 350" in line("deploy", "push", usual, "--recipe", "dark", status=1)


def test_distances_follow_the_tile_s_length_and_the_wiring_stays(line, model_path):
    line("deploy", "push", model_path, "--recipe", "big", "--settings", "big.toml")
    config = for_product(line.config, "big", line.recipes.read("big").settings)
    assert (config.belt.camera_mm, config.belt.speed_mm_s, config.camera.exposure_us) == (170, 600, 350)
    assert [(gate.pin, gate.distance_mm, gate.grades, gate.classes) for gate in config.gates] == [
        (22, 1070, (), ()),
        (5, 1570, ("B",), ()),
    ]


def test_settings_outlast_a_new_model_and_a_rollback_restores_the_operator_s_changes_too(
    line, model_path, other_model
):
    line("deploy", "push", model_path, "--recipe", "big", "--settings", "big.toml")
    bundle, pushed, _ = line.recipes.read("big")
    line.recipes.write("big", RecipeFile(bundle, edited := msgspec.structs.replace(pushed, threshold=0.5)))
    line("deploy", "push", other_model, "--recipe", "big")
    now = line.recipes.read("big")
    assert (now.bundle.model_id, now.settings) == (
        id_of(other_model),
        msgspec.structs.replace(pushed, threshold=None),
    )
    line("deploy", "rollback", "--recipe", "big")
    assert line.recipes.read("big")[:2] == (bundle, edited)
    assert "no earlier model" in line("deploy", "rollback", "--recipe", "big", status=1)


def test_it_is_shown_set_copied_exported_and_removed_whole(line, model_path, tiles_folder, tmp_path):
    line("deploy", "push", model_path, "--recipe", "big", "--settings", "big.toml")
    whole = line.recipes.read("big")
    (tmp_path / "shown.toml").write_text(line("recipe", "show", "big").replace("600", "500"))
    assert "with new settings" in line("recipe", "set", "big", "shown.toml")
    assert line.recipes.read("big").settings.belt.speed_mm_s == 500
    line("deploy", "rollback", "--recipe", "big")

    line("recipe", "copy", "big", "twin")
    assert "already" in line("recipe", "copy", "default", "TWIN", status=1)
    line("recipe", "export", "twin", "out.tilegate")
    assert "--recipe" in line("deploy", "push", "out.tilegate", status=1)
    line("deploy", "push", "out.tilegate", "--recipe", "back")
    assert line.recipes.read("back") == line.recipes.read("big") == whole
    inspector = Inspector(tmp_path / "out.tilegate")
    grades = {inspector.inspect(path).grade for path in (tiles_folder / "good").iterdir()}
    assert (inspector.manifest.threshold, "A" in grades) == (0.25, True)

    assert "when the daemon starts" in line("recipe", "use", "twin")
    assert "* twin" in line("recipe", "list")
    assert "Switch to another" in line("recipe", "remove", "twin", status=1)
    line("recipe", "remove", "back")
    assert "There is no recipe `back`" in line("recipe", "use", "back", status=1)
    line("deploy", "rollback", "--recipe", "back")
    assert line.recipes.read("back") == whole


def test_a_threshold_of_the_first_release_travels_with_its_recipe(line, model_path, tmp_path):
    choices = {
        "format": 1,
        "recipe": "default",
        "thresholds": {"default": {"model": id_of(model_path), "value": 0.125}},
    }
    line.recipes.choices_path.write_text(json.dumps(choices))
    line("recipe", "export", "default", "out.tilegate")
    assert read_recipe(tmp_path / "out.tilegate").settings.threshold == 0.125


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[belt]\ntile_length_mm = 2000", "would have to fire before"),
        ("[belt]\ntile_length_mm = 300\n[size]\nwidth_mm = 100\nlength_mm = 100", "is not 300 mm long"),
        ("", "no settings"),
        ("[belt]\ncamera_mm = 5", "`camera_mm` is unknown"),
        ("[camera]\nexposure_us = 900000", "longer than a frame"),
        ("exposure_us = 200", "it belongs in [camera]"),
        ("[[lane]]\ngate = 'reject'\nclasses = ['crack']", "Those are: second"),
        ("[[lane]]\ngate = 'second'\n[[lane]]\ngate = 'second'", "Keep one"),
        ("[[lane]]\ngate = 'second'\ngrades = ['B']", "which the rules do not give"),
        ("[[lane]]\ngate = 'second'\nclasses = ['crack']", "would never get"),
        ("[size]\nwidth_mm = 160\nlength_mm = 160", "needs the picture's scale"),
    ],
)
def test_settings_that_do_not_fit_change_nothing(line, tmp_path, settings, words):
    before = line.config.model.read_bytes()
    (tmp_path / "wrong.toml").write_text(settings)
    assert words in line("recipe", "set", "default", "wrong.toml", status=1)
    assert line.config.model.read_bytes() == before


def test_a_line_with_nothing_begins_with_a_recipe_that_has_no_model(line, tiles_folder, model_path):
    line.config.model.unlink()
    assert "tilegate recipe new NAME" in line("run", status=1)
    assert "when the daemon starts" in line("recipe", "new", "first")
    assert line("recipe", "list").startswith("* first  no model yet")
    assert "The line is on `first`" in line("deploy", "push", model_path, status=1)
    assert "No tiles have been collected" in line("deploy", "teach", "first", status=1)
    assert "no model yet" in line("classify", line.recipes.path("first"), tiles_folder, status=1)


def test_training_does_not_write_over_a_recipe_s_settings(line, model_path, tiles_folder, capsys):
    line("deploy", "push", model_path, "--recipe", "big", "--settings", "big.toml")
    assert main(["train", str(tiles_folder), "-o", str(line.recipes.path("big"))]) == 1
    assert "left alone" in capsys.readouterr().err


def test_a_recipe_with_damaged_settings_is_named_and_never_run_without_them(line, model_path):
    line.recipes.path("bad").write_bytes(model_path.read_bytes())
    with zipfile.ZipFile(line.recipes.path("bad"), "a") as archive:
        archive.writestr("recipe.toml", "[belt")
    assert "not valid TOML" in line("recipe", "list")
    assert "not valid TOML" in line("recipe", "use", "bad", status=1)
