"""`tilegate capture` as a process, with the daemon on a folder and mock pins."""

import json
import os
import pty
import subprocess
import sys

import cv2
import pytest

from edge.files.pictures import find_pictures, read_picture
from tests.edge.vision.scenes import rectangle, scene

CONFIG = """model = "not-trained-yet.tilegate"
[belt]
speed_mm_s = 1000
tile_length_mm = 200
camera_mm = 150
run_up_s = 0
[camera]
mode = "{mode}"
folder = "view"
width = 320
height = 320
frame_rate = 60
mm_per_px = 1
[size]
width_mm = 200
tolerance_mm = 4
length_mm = 200
[[gate]]
pin = 23
distance_mm = 1200
[mock]
{eye}
"""


def capture(folder, mode, picture, wiring="", stdin=None):
    (folder / "view").mkdir()
    cv2.imwrite(str(folder / "view" / "tile.png"), picture)
    eye = "" if mode == "free-running" else "[photo_eye]\npin = 17"
    (folder / "line.toml").write_text(CONFIG.format(mode=mode, eye=wiring + eye))
    command = [sys.executable, "-m", "edge", "capture", "tiles", "good", "--tiles", "3", "-c", "line.toml"]
    return subprocess.run(command, cwd=folder, stdin=stdin, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("mode", ["photo-eye", "free-running", "line-scan"])
def test_each_mode_saves_straightened_tiles_and_its_camera(tmp_path, mode):
    done = capture(tmp_path, mode, scene(rectangle((160, 160), (201, 201), 4), size=(320, 320)))
    assert done.returncode == 0, done.stderr
    tiles = [read_picture(path) for path in find_pictures(tmp_path / "tiles" / "good")]
    assert f"Saved {len(tiles)} pictures" in done.stdout
    assert all(tile.min() > 170 and min(tile.shape) > 190 for tile in tiles)
    assert json.loads((tmp_path / "tiles" / "camera.json").read_text())["line_scan"] == (mode == "line-scan")


@pytest.mark.parametrize(("typed", "starts"), [(None, False), ("\n", False), ("start\n", True)])
def test_it_starts_the_belt_only_when_told_to(tmp_path, typed, starts):
    person, terminal = pty.openpty()
    os.write(person, (typed or "").encode())
    wiring = 'pin_log = "pins.jsonl"\n[signals]\nline_ok_pin = 24\nline_ok_ms = 300\n'
    picture = scene(rectangle((160, 160), (201, 201), 4), size=(320, 320))
    done = capture(tmp_path, "photo-eye", picture, wiring, terminal if typed else subprocess.DEVNULL)
    for end in (person, terminal):
        os.close(end)
    log = tmp_path / "pins.jsonl"
    assert "THE BELT WILL START" in done.stdout
    assert (done.returncode, log.exists() and '"line_ok","on":true' in log.read_text()) == (
        not starts,
        starts,
    )


def test_saving_nothing_is_an_error_that_gives_the_reason(tmp_path):
    done = capture(tmp_path, "photo-eye", scene(rectangle((160, 20), (200, 200)), size=(320, 320)))
    assert done.returncode == 1
    assert "only partly in view" in done.stdout
    assert not (tmp_path / "tiles").exists()
