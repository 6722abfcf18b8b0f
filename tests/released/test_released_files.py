"""Files of the first release, 80de65f, open whole and mean what they meant. Never write them again.

printed.toml is what its `tilegate config` printed. every-section.toml is the line on which its `calibrate`
wrote calibration.json, from drawn pictures. The figures here are those that it gave.
"""

import contextlib
import json
import shutil
import tomllib
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
from msgspec.structs import astuple

from edge.cli import main
from edge.config import load_config
from edge.daemon.judge import Judge
from edge.journal.keeper import PictureKeeper
from edge.model.colour import Colorimeter
from edge.station.optics import Optics
from tests.edge.vision.scenes import in_uneven_light, rectangle, scene, through_lens

HERE = Path(__file__).parent
MODEL = HERE.parent / "edge/model/format-1.tilegate"


def plain(loaded):
    return json.loads(msgspec.json.encode(loaded, enc_hook=str))


def leaves(value, *place):
    """Each single value in nested tables and lists, by its place."""
    if not isinstance(value, dict | list):
        return {place: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, part in parts for at, leaf in leaves(part, *place, key).items()}


def assert_holds(loaded, expected):
    """Later releases may add settings."""
    found, expected = leaves(plain(loaded)), leaves(expected)
    assert {place: found.get(place, "lost") for place in expected} == expected


@pytest.fixture
def optics():
    config = load_config(HERE / "every-section.toml")
    return Optics(config.camera, config.size)


@pytest.mark.parametrize("name", ["printed.toml", "every-section.toml"])
def test_a_configuration_is_still_called_valid(name, capsys):
    assert main(["config", str(HERE / name)]) == 0
    assert "is valid" in capsys.readouterr().out


def test_the_printed_configuration_keeps_its_settings_and_the_defaults_that_it_relied_on():
    config = load_config(HERE / "printed.toml")
    assert config.outputs == {"gate:reject": (22, True), "line_ok": (24, True), "alarm": (25, True)}
    assert config.inputs == {"photo_eye": (17, True)}
    belt = {"speed_mm_s": 500, "tile_length_mm": 150, "camera_mm": 200, "length_tolerance": 0.2}
    frame = {"mode": "photo-eye", "width": 1456, "height": 1088, "colour": True, "travel": "down"}
    look = {"exposure_us": 500, "gain": 1, "red_gain": 2, "blue_gain": 2, "lens_position": 2}
    gate = {"takes": "rejects", "distance_mm": 600, "lead_ms": 20, "pulse_ms": 50, "hold_mm": 0}
    assert_holds(
        config,
        {
            "model": str(HERE / "model.tilegate"),
            "belt": belt,
            "camera": frame | look,
            "gate": [gate],
            "journal": {"folder": "/var/lib/tilegate/journal", "quota_mb": 4000},
            "console": {"enabled": True, "host": "127.0.0.1", "port": 8080},
            **dict.fromkeys(["encoder", "size", "modbus", "mqtt", "mock"]),
        },
    )


def test_every_setting_of_every_section_arrives_as_it_was_written():
    written = tomllib.loads((HERE / "every-section.toml").read_text())
    for table, paths in [
        (written, "model runtime_folder"),
        (written["camera"], "folder calibration"),
        (written["journal"], "folder"),
        (written["console"], "operators certificate key"),
        (written["mqtt"], "ca certificate key password_file"),
        (written["mock"], "pin_log"),
    ]:
        table.update({name: str(HERE / table[name]) for name in paths.split()})
    assert_holds(load_config(HERE / "every-section.toml"), written)


def test_a_calibration_opens_whole(optics):
    written = json.loads((HERE / "calibration.json").read_text())
    assert all(written[part] for part in ("flat", "lens", "mm_per_px", "belt", "chart"))
    assert_holds(optics.calibration, written)


def test_its_scale_and_lens_measure_a_tile_as_they_did(optics):
    frame = in_uneven_light(through_lens(scene(rectangle((320, 240), (400, 300), 3)), -0.2))
    located = optics.see(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    assert (located.problem, optics.mm_per_px) == ("", 0.4993570777395989)
    assert astuple(located.size) == pytest.approx((150.10, 199.87, 0.03), abs=0.05)


def test_its_flat_field_belt_and_chart_give_the_levels_and_colours_that_they_did(optics):
    evened = optics.correction.apply(np.full((480, 640, 3), 100, np.uint8))
    assert evened[[0, 240, 479], [0, 320, 639], 1].tolist() == pytest.approx([139, 100, 140], abs=1)
    assert (optics.belt.colour, optics.belt.spread) == ((29, 29, 29), 2)
    colour_of = Colorimeter(optics.calibration.chart.profile)
    glaze = np.full((64, 64, 3), (120, 150, 180), np.uint8)
    assert colour_of(glaze) == pytest.approx((57.459, 10.788, 19.941), abs=0.01)


@pytest.mark.parametrize(("recipe", "threshold"), [("slate", 0.125), ("default", 0.75)])
def test_the_line_starts_on_the_chosen_recipe_with_its_threshold(tmp_path, recipe, threshold):
    for name in ("default", "slate"):
        shutil.copy(MODEL, tmp_path / f"{name}.tilegate")
    choices = (HERE / "default.recipes.json").read_text()
    (tmp_path / "default.recipes.json").write_text(
        choices.replace('"recipe": "slate"', f'"recipe": "{recipe}"')
    )
    line = (HERE / "printed.toml").read_text().replace("model.tilegate", "default.tilegate")
    (tmp_path / "line.toml").write_text(f"{line}[mock]\n")
    config = load_config(tmp_path / "line.toml")
    with (
        PictureKeeper(config.journal) as keeper,
        contextlib.closing(Judge(config, keeper)) as judge,
    ):
        ready = judge.ready
    assert (ready.model, ready.recipe.name, ready.recipe.threshold) == ("4d5993817963", recipe, threshold)
