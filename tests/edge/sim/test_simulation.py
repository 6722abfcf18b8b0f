import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.files.pictures import find_pictures, read_picture
from edge.sim.tiles import on_belt


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main([str(word) for word in words]) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def agree(run, model, folder, log):
    verdicts = [json.loads(line) for line in run("classify", model, folder, "--json").splitlines()]
    rejected = {verdict["file"]: verdict["reject"] for verdict in verdicts}
    summary = json.loads(run("simulate", model, folder, "--tiles", 300, "--log", log, "--json"))
    tiles = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(tile["inspected"], tile["diverted"]) for tile in tiles] == [
        (True, rejected[t["file"]]) for t in tiles
    ]
    assert {tile["file"] for tile in tiles} == set(rejected)
    diverted = sum(tile["diverted"] for tile in tiles)
    expected = {"tiles": 300, "diverted": diverted, "uninspected": 0, "misrouted": 0, "passed_unproven": 0}
    assert expected.items() <= summary.items()
    return diverted


def test_the_belt_diverts_exactly_what_classify_rejects(run, model_path, tiles_folder, tmp_path):
    folder, rng = shutil.copytree(tiles_folder, tmp_path / "mixed"), np.random.default_rng(0)
    for number, path in enumerate(find_pictures(tiles_folder)[::5]):
        tile = read_picture(path)
        cv2.imwrite(str(folder / f"grey{number}.bmp"), tile[..., 1])
        cv2.imwrite(str(folder / f"small{number}.jpg"), tile[:90, :200])
        cv2.imwrite(str(folder / f"belt{number}.png"), on_belt(tile, (480, 400), rng, turn_deg=number))
        cv2.imwrite(str(folder / f"half{number}.png"), on_belt(tile, (480, 400), rng, shift_px=(200, 0)))
    assert 0 < agree(run, model_path, folder, tmp_path / "log") < 300


def test_a_belt_of_nothing_but_rejects_loses_none(run, model_path, tmp_path):
    (folder := tmp_path / "black").mkdir()
    cv2.imwrite(str(folder / "black.png"), np.zeros((64, 64), np.uint8))
    assert agree(run, model_path, folder, tmp_path / "log") == 300


def test_it_takes_a_plants_own_line_and_writes_a_journal_that_replays(
    run, model_path, tiles_folder, tmp_path
):
    (path := tmp_path / "line.toml").write_text(run("config"))
    text = run("simulate", model_path, tiles_folder, "--config", path, "--journal", tmp_path / "journal")
    assert [line.split()[-1] for line in text.splitlines()[-3:]] == ["0"] * 3
    assert run("journal", tmp_path / "journal").startswith("30 tiles")
    assert "30" in run("replay", tmp_path / "journal")


def test_bad_input_gets_one_message_and_overwrites_nothing(run, model_path, tmp_path):
    (log := tmp_path / "log").write_text("kept")
    assert "no pictures" in run("simulate", model_path, tmp_path, "--log", log, status=1)
    (tmp_path / "broken.png").write_text("not a picture")
    assert "broken.png" in run("simulate", model_path, tmp_path, "--log", log, status=1)
    assert "cannot be written" in run(
        "simulate", model_path, tmp_path, "--log", tmp_path / "no/log", status=1
    )
    assert log.read_text() == "kept"


def test_it_needs_nothing_from_the_workstation(model_path, tiles_folder):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'training']));"
        "import edge.daemon.daemon, edge.daemon.vision, edge.cli; sys.exit(edge.cli.main())"
    )
    words = [sys.executable, "-c", code, "simulate", model_path, tiles_folder, "--faults"]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout.startswith("tiles")
