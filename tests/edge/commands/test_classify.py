import json
from importlib.resources import files

import cv2
import numpy as np
import pytest
import tomlkit

from edge.cli import main
from edge.sim.tiles import draw_tile, on_belt


@pytest.fixture
def classify(model_path, tmp_path, capsys):
    def run(*words):
        assert main(["classify", str(model_path), str(tmp_path), *map(str, words)]) == 0
        return capsys.readouterr().out.splitlines()

    return run


def test_each_reject_has_its_kind_and_reason_and_each_kind_is_counted(classify, tmp_path):
    good, crack = (draw_tile(kind, np.random.default_rng(7)) for kind in ("good", "crack"))
    for name, tile in enumerate([good, crack, crack, good[..., ::-1], good[:5, :5]]):
        cv2.imwrite(str(tmp_path / f"{name}.png"), tile)
    verdicts = [json.loads(line) for line in classify("--json")]
    assert [(each["rejected_for"], each["unknown"], bool(each["reason"])) for each in verdicts] == [
        ("", False, False),
        ("score", False, True),
        ("score", False, True),
        ("unfamiliar", True, True),
        ("no-whole-tile", True, True),
    ]
    *lines, totals = classify()
    assert lines[-1].endswith("(no-whole-tile: the picture is under 16 pixels across)")
    assert totals == "5 tiles: 1 pass, 4 rejected (score 2, unfamiliar 1, no-whole-tile 1)"


@pytest.mark.parametrize(("side_mm", "kind"), [(96, ""), (150, "size")])
def test_with_a_configuration_a_tile_is_measured_as_on_that_line(classify, tmp_path, side_mm, kind):
    rng = np.random.default_rng(7)
    cv2.imwrite(str(tmp_path / "96mm.png"), on_belt(draw_tile("good", rng), (400, 360), rng))
    line = tomlkit.parse(files("edge.config").joinpath("line.toml").read_text())
    line["camera"].update(mm_per_px=96 / 256, colour=True)
    line["size"] = {"width_mm": side_mm, "length_mm": side_mm, "tolerance_mm": 2}
    (tmp_path / "line.toml").write_text(tomlkit.dumps(line))
    assert json.loads(*classify("--json"))["rejected_for"] == ""
    assert json.loads(*classify("--json", "-c", tmp_path / "line.toml"))["rejected_for"] == kind
