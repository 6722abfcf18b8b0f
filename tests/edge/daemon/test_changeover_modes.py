"""Changeovers where the picture follows the belt, with a folder of each product in place of the camera."""

import shutil

import cv2
import pytest

from edge import Inspector
from edge.daemon.control import GetTiles, ask_for_reply
from tests.edge.daemon.running import ENCODER, EYE, Running, sorted_pictures, wait_for, write_line
from tests.edge.daemon.test_changeover import switch, tilegate

CAMERA = "colour = true\nwidth = 400\nheight = 420\nmm_per_px = 0.625\n"
MODES = {
    "line-scan": 'mode = "line-scan"\nstrip_rows = 64\nframe_rate = 100\n' + CAMERA + EYE + ENCODER,
    "free-running": 'mode = "free-running"\nframe_rate = 30\n' + CAMERA,
}


@pytest.mark.parametrize("mode", MODES)
def test_each_product_is_measured_and_passed_under_its_own_recipe(tmp_path, model_path, tiles_folder, mode):
    changes = [
        ('"pictures"', '"pictures/{recipe}"'),
        ("gap_mm = 40", "gap_mm = 160"),
        ("= 1000\npulse", "= 1400\npulse"),
    ]
    path = write_line(
        tmp_path, shutil.copy(model_path, tmp_path / "large.tilegate"), [], MODES[mode], changes
    )
    tile = cv2.imread(str(sorted_pictures(Inspector(model_path), tiles_folder)[0][0]))
    for name, side in (("large", 256), ("small", 192)):
        (tmp_path / "pictures" / name).mkdir()
        cv2.imwrite(str(tmp_path / "pictures" / name / "tile.png"), tile[:side, :side])
    (tmp_path / "small.toml").write_text("[belt]\ntile_length_mm = 120\n[camera]\ngain = 2")
    assert (
        tilegate(path, "deploy", "push", model_path, "--recipe=small", "--settings", tmp_path / "small.toml")
        == 0
    )

    def tiles():
        return ask_for_reply(daemon.config.runtime_folder, GetTiles(after=settled)).tiles

    with Running(path) as daemon:
        daemon.wait_for_state("running")
        for name, length_mm in (("small", 120), ("large", 160)):
            settled = daemon.status().counts.tiles
            assert switch(daemon, name) == ""
            passed = wait_for(
                lambda name=name: [t for t in tiles() if (t.recipe, t.fate) == (name, "passed")][1:]
            )
            assert passed[0].verdict.size.length_mm == pytest.approx(length_mm, abs=4)
            for each in (each for each in tiles() if each.fate == "passed"):
                assert (each.verdict.size.length_mm > 140) == (each.recipe == "large")
        assert daemon.status().alarms == []
