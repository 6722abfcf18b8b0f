"""The production path: the real daemon in photo-eye mode, with frames streamed through picamera2's callback."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.files.pictures import read_picture
from edge.sim.tiles import on_belt
from tests.edge.daemon.running import ENCODER, EYE, Running, sorted_pictures, write_line

KINDS = ["", "score", "", "size", "score", "", "no-whole-tile", ""]
CAMERA = "colour = true\nwidth = 400\nheight = 420\nframe_rate = 40\nmm_per_px = 0.625\n"
SIZE = "[size]\nwidth_mm = 160\nlength_mm = 160\n"
LANE = '[[gate]]\nname = "size"\npin = 5\ndistance_mm = 1300\nrejected_for = ["size"]\n'
LANES = [{"": "", "size": "size"}.get(kind, "reject") for kind in KINDS]
SITE = """
import sys
if "edge.daemon.vision" in sys.orig_argv:
    from tests.edge.daemon.streaming_camera import install
    install({folder!r}, speed_mm_s=1000, view_mm=220, mm_per_px=0.625)
"""


@pytest.fixture(scope="module")
def tiles(model_path, tiles_folder):
    """Tiles of 160 mm. One is cut to 96 mm across, and one is in two pieces."""
    good, bad = (
        list(map(read_picture, paths)) for paths in sorted_pictures(Inspector(model_path), tiles_folder)
    )
    broken = good.pop().copy()
    broken[:, 118:138] = 28
    special = {"size": good.pop()[:, :154], "no-whole-tile": broken}
    return [special[kind] if kind in special else (bad if kind else good).pop() for kind in KINDS]


def saved(pictures, folder):
    folder.mkdir()
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{number}.png"), picture)
    return sorted(folder.iterdir())


def sorted_by(path, env=None):
    with Running(path, "--tiles", str(len(KINDS)), env=env) as daemon:
        assert daemon.process.wait(60) == 0, daemon.output
    with closing(sqlite3.connect(daemon.config.journal.folder / "journal.sqlite")) as db:
        rows = db.execute("SELECT rejected_for, gate, score FROM tiles ORDER BY id").fetchall()
    assert [line["gate"] for line in daemon.log() if "tile" in line] == LANES
    assert [row[:2] for row in rows] == list(zip(KINDS, LANES, strict=True))
    return [score for *_, score in rows]


@pytest.mark.parametrize("encoder", ["", ENCODER], ids=["steady", "encoder"])
def test_each_tile_is_picked_from_the_stream_measured_judged_and_sorted(tmp_path, model_path, tiles, encoder):
    changes = [('folder = "pictures"', ""), ("camera_mm = 100", "camera_mm = 300")]
    rest = CAMERA + EYE + encoder + SIZE + LANE
    path = write_line(tmp_path, model_path, saved(tiles, tmp_path / "tiles"), rest, changes)
    (tmp_path / "sitecustomize.py").write_text(SITE.format(folder=str(tmp_path)))
    sorted_by(path, env={"PYTHONPATH": f"{tmp_path}:{Path(__file__).parents[3]}"})
    assert main(["replay", "--config", str(path)]) == 0


def test_the_daemon_the_simulator_classify_and_capture_agree_on_every_frame(
    tmp_path, model_path, tiles, capsys
):
    def printed(*words):
        capsys.readouterr()
        assert main([*map(str, words), "--config", str(path)]) == 0
        return capsys.readouterr().out

    frames = saved(
        (on_belt(tile, (400, 420), np.random.default_rng(0)) for tile in tiles), tmp_path / "frames"
    )
    path = write_line(tmp_path, model_path, frames, CAMERA + EYE + SIZE + LANE)
    scores = sorted_by(path)

    verdicts = [json.loads(line) for line in printed("classify", model_path, *frames, "--json").splitlines()]
    assert [(verdict["rejected_for"], verdict["score"]) for verdict in verdicts] == list(
        zip(KINDS, scores, strict=True)
    )

    printed("simulate", model_path, tmp_path / "frames", "--log", tmp_path / "log")
    log = sorted(map(json.loads, (tmp_path / "log").read_text().splitlines()), key=lambda tile: tile["file"])
    assert [(tile["gate"], tile["score"]) for tile in log] == list(zip(LANES, scores, strict=True))

    printed("capture", tmp_path / "captured", "good", "--tiles", len(KINDS), "--start-belt")
    captured = printed("classify", model_path, tmp_path / "captured", "--json")
    judged = [score for kind, score in zip(KINDS, scores, strict=True) if kind in ("", "score")]
    assert [
        Inspector(model_path).inspect(json.loads(line)["file"]).score for line in captured.splitlines()
    ] == judged
