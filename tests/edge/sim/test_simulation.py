import json
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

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


def test_a_line_without_line_ok_or_encoder_inspects_its_first_tiles_too(
    run, model_path, tiles_folder, tmp_path
):
    path = tmp_path / "line.toml"
    path.write_text(
        Path(__file__).parents[2].joinpath("released/printed.toml").read_text().replace("line_ok_pin", "# ")
    )
    assert json.loads(run("simulate", model_path, tiles_folder, "-c", path, "--json"))["uninspected"] == 0


def test_a_belt_of_nothing_but_rejects_loses_none(run, model_path, tmp_path):
    (folder := tmp_path / "black").mkdir()
    cv2.imwrite(str(folder / "black.png"), np.zeros((64, 64), np.uint8))
    assert agree(run, model_path, folder, tmp_path / "log") == 300


def test_it_takes_a_plants_own_line_and_writes_a_journal_that_replays(
    run, model_path, tiles_folder, tmp_path
):
    (path := tmp_path / "line.toml").write_text(run("config"))
    text = run("simulate", model_path, tiles_folder, "--config", path, "--journal", tmp_path / "journal")
    assert re.search(r"misrouted +0\npassed unproven +0\nmisrecorded +0\nrejected for +score", text)
    assert run("journal", tmp_path / "journal").startswith("30 tiles")
    assert "30" in run("replay", tmp_path / "journal")


def test_bad_input_gets_one_message_and_overwrites_nothing(run, model_path, tmp_path):
    (log := tmp_path / "log").write_text(kept := '{"file": "a.png", "lifted_off": false}')
    assert "no pictures" in run("simulate", model_path, tmp_path, "--log", log, status=1)
    (tmp_path / "broken.png").write_text("not a picture")
    assert "broken.png" in run("simulate", model_path, tmp_path, "--log", log, status=1)
    assert "no folder" in run("simulate", model_path, tmp_path, "--log", tmp_path / "no/log", status=1)
    assert log.read_text() == kept


def test_the_log_replaces_only_a_log(run, model_path, tiles_folder, tmp_path):
    model, picture = shutil.copy(model_path, tmp_path), shutil.copy(find_pictures(tiles_folder)[0], tmp_path)
    before = [Path(file).read_bytes() for file in (model, picture)]
    assert "also an input" in run("simulate", model, tiles_folder, "--log", model, status=1)
    assert "left alone" in run("simulate", model, tmp_path, "--log", picture, status=1)
    assert [Path(file).read_bytes() for file in (model, picture)] == before
    for tiles in (3, 2):
        run("simulate", model, picture, "--tiles", tiles, "--log", tmp_path / "log")
    assert len((tmp_path / "log").read_text().splitlines()) == 2


def test_simulated_tiles_never_join_a_real_lines_journal(run, model_path, tiles_folder, tmp_path):
    simulate = partial(run, "simulate", model_path, tiles_folder, "--tiles", 2, "--journal")
    real = shutil.copytree(Path(__file__).parents[1] / "journal/format-1/journal", tmp_path / "real")
    before = {path: path.read_bytes() for path in real.rglob("*") if path.is_file()}
    assert "not a simulated line's" in simulate(real, status=1)
    assert {path: path.read_bytes() for path in real.rglob("*") if path.is_file()} == before
    (path := tmp_path / "line.toml").write_text(
        run("config").replace('# folder = "/var/lib/tilegate/', 'folder = "')
    )
    assert "the line's own journal" in simulate(tmp_path / "journal", "--config", path, status=1)
    for _ in range(2):
        simulate(tmp_path / "simulated")
    assert run("journal", tmp_path / "simulated").startswith("4 tiles")


def test_it_needs_nothing_from_the_workstation(model_path, tiles_folder):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'training']));"
        "import edge.daemon.daemon, edge.daemon.vision, edge.cli; sys.exit(edge.cli.main())"
    )
    words = [sys.executable, "-c", code, "simulate", model_path, tiles_folder, "--faults"]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout.startswith("tiles")
