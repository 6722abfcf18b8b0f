"""The whole daemon on real picamera2, with mock pins. Run by `make test-camera`.

The virtual camera cannot keep step with the mock photo-eye. So whole tiles are judged in free-running mode,
and the other modes are shown a belt that is empty, or never empty.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from edge.commands.run import run_line
from edge.config import load_config
from edge.vision.locate import NO_TILE
from tests.rigs.camera.camera_checks import number_of
from tests.rigs.camera.footage import MODEL, TILE_PX

CONFIG = f"""model = "/{MODEL}"
[belt]
speed_mm_s = 1000
tile_length_mm = {TILE_PX}
camera_mm = 200
run_up_s = 0.2
[size]
width_mm = {TILE_PX}
length_mm = {TILE_PX}
[[gate]]
pin = 23
distance_mm = 1500
[mock]
pin_log = "pins.jsonl"
[camera]
mm_per_px = 1
"""
AREA = "width = 640\nheight = 480\nframe_rate = 100\n"
EYE = "[photo_eye]\npin = 17\n"


def run(folder, footage, settings, tiles=5, seconds=30):
    (folder / "line.toml").write_text(f"{CONFIG}number = {number_of(footage)}\n{settings}")
    records = []
    stop = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGTERM))
    stop.start()
    try:
        status = run_line(load_config(folder / "line.toml"), tiles=tiles, on_tile=records.append)
    finally:
        stop.cancel()
    return status, records


def test_free_running_tiles_are_found_and_judged(tmp_path):
    _, records = run(tmp_path, "passing", AREA + 'mode = "free-running"', tiles=6)
    judged = [record.verdict for record in records if record.verdict and record.verdict.features]
    assert len(judged) >= 5
    assert {verdict.label for verdict in judged} == {"good"}


@pytest.mark.parametrize(
    ("footage", "settings"),
    [("empty", AREA), ("empty-strips", 'mode = "line-scan"\n')],
    ids=["area", "line-scan"],
)
def test_a_photo_eye_that_trips_on_an_empty_belt_passes_nothing(tmp_path, footage, settings):
    _, records = run(tmp_path, footage, settings + EYE)
    assert NO_TILE in {record.verdict.reason for record in records if record.verdict}
    log = [json.loads(line) for line in (tmp_path / "pins.jsonl").read_text().splitlines()]
    assert [line["gate"] for line in log if "tile" in line] == ["reject"] * 5


def test_a_tile_that_the_photo_eye_does_not_report_stops_the_line(tmp_path, capfd):
    run(tmp_path, "tile", AREA + EYE, seconds=8)
    assert "eye-dead" in capfd.readouterr().err


def test_calibrate_finds_the_scale_and_capture_then_saves_tiles(tmp_path):
    def tilegate(footage, *words, answers=""):
        path = tmp_path / "line.toml"
        path.write_text(re.sub(r"number = \d+", f"number = {number_of(footage)}", path.read_text()))
        command = [sys.executable, "-m", "edge", *words, "--config", path]
        subprocess.run(command, input=answers, text=True, check=True, timeout=60)

    (tmp_path / "line.toml").write_text(f'{CONFIG}number = 0\n{AREA}mode = "free-running"\n')
    tilegate("tile", "calibrate", "scale", answers="\n\n")
    tilegate("empty", "calibrate", "belt", answers="\n")
    tilegate("passing", "capture", tmp_path / "tiles", "good", "--tiles", "3")
    assert json.loads((tmp_path / "calibration.json").read_text())["mm_per_px"] == pytest.approx(1, rel=0.003)
    assert len(list(tmp_path.glob("tiles/good/*.png"))) >= 2


def test_the_daemon_keeps_up_with_strips_at_full_rate(tmp_path):
    samples = []

    def sample():
        """CPU seconds of the controller and its children, less the thread that stands in for the sensor."""
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        threads = [thread for process in family for thread in process.threads()]
        ours = [t for t in threads if Path(f"/proc/{t.id}/comm").read_text().strip() != "VirtualCamera"]
        samples.append(sum(thread.user_time + thread.system_time for thread in ours))

    for seconds in (4, 12):
        threading.Timer(seconds, sample).start()
    _, records = run(tmp_path, "empty-strips", 'mode = "line-scan"\n' + EYE, tiles=None, seconds=13)
    stitched = sum(bool(record.verdict and record.verdict.reason == NO_TILE) for record in records)
    print(f"\n{(samples[1] - samples[0]) / 8:.0%} of a core; {stitched} of {len(records)} stitched")
    assert stitched > len(records) / 2


def test_doctor_counts_the_camera_s_frames(tmp_path):
    (tmp_path / "line.toml").write_text(f"{CONFIG}number = {number_of('passing')}\n{AREA}{EYE}")
    command = [sys.executable, "-m", "edge", "doctor", "--json", "--config", tmp_path / "line.toml"]
    findings = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE).stdout.splitlines())
    found = next(finding["found"] for finding in findings if finding["check"] == "camera")
    print(found)
    assert int(re.match(r"(\d+) frames of 640x480", found)[1]) > 20
