"""The longer runs on Aravis's fake camera."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import msgspec
import numpy as np
import psutil
import pytest

from edge.camera.record import read_record
from edge.model.bundle import read_bundle
from edge.sim.tiles import write_tiles
from tests.edge.camera.fake_genicam import Exposure, Fake
from tests.edge.camera.test_genicam import opened, take
from tests.edge.daemon.genicam_line import AREA, LINES, MM_PER_PX, filmed, good_and_bad, outcome
from training.data.dataset import read_dataset
from training.learning.pipeline import Options, train

TRIGGERED = AREA + 'mode = "external-trigger"\n'
TRIGGER_PIN = [("light_pin = 26", "trigger_pin = 20")]
STRIPS = AREA + 'mode = "line-scan"\nstrip_rows = 96\n'
KINDS = ["", "score", "", "", "score", ""]


def of_kinds(model_path, folder):
    good, bad = map(iter, good_and_bad(model_path, folder))
    return [next(bad if kind else good) for kind in KINDS]


@pytest.fixture
def tiles(model_path, tiles_folder):
    return of_kinds(model_path, tiles_folder)


def test_a_line_camera_of_8192_pixels_sorts(tmp_path):
    for name, seed in (("training", 1), ("new", 2)):
        write_tiles(tmp_path / name, {"good": 24, "stain": 12}, seed=seed, size=(640, 640))
    model_path = tmp_path / "large.tilegate"
    model_path.write_bytes(train(read_dataset(tmp_path / "training"), Options(maps=False)).bundle.pack())
    camera = LINES.replace("2048", "8192").replace(str(MM_PER_PX), "0.25")
    slower = [("speed_mm_s = 1000", "speed_mm_s = 400"), ("gap_mm = 120", "gap_mm = 200")]
    with filmed(
        tmp_path, model_path, of_kinds(model_path, tmp_path / "new"), camera, changes=slower
    ) as daemon:
        assert outcome(daemon) == (KINDS, [bool(kind) for kind in KINDS])


@pytest.mark.parametrize(
    ("camera", "more"),
    [
        (TRIGGERED, {"changes": TRIGGER_PIN}),
        (STRIPS, {}),
        (LINES, {"stop_mm": 800}),
    ],
    ids=["triggered", "strips", "the belt stops under a line camera"],
)
def test_tiles_are_sorted(tmp_path, model_path, tiles, camera, more):
    with filmed(tmp_path, model_path, tiles, camera, **more) as daemon:
        assert outcome(daemon) == (KINDS, [bool(kind) for kind in KINDS])
        assert "camera" not in daemon.output


@pytest.mark.parametrize(
    ("camera", "changes"),
    [(AREA, []), (TRIGGERED, TRIGGER_PIN), (LINES, [])],
    ids=["area", "triggered", "lines"],
)
def test_no_tile_passes_while_the_cable_is_out_and_sorting_resumes(
    tmp_path,
    model_path,
    tiles_folder,
    camera,
    changes,
):
    good = (good_and_bad(model_path, tiles_folder)[0] * 3)[:30]
    with filmed(tmp_path, model_path, good, camera, {2: "unplugged"}, changes=changes) as daemon:
        kinds, diverted = outcome(daemon)
        assert "no longer answers" in daemon.output
    # The cable is out while five tiles go by.
    assert kinds[:2] == kinds[-2:] == ["", ""] and all(kinds[2:7])
    assert diverted == [bool(kind) for kind in kinds]


def test_capture_records_the_make_and_the_daemon_refuses_a_model_of_another(tmp_path, model_path, tiles):
    with filmed(tmp_path, model_path, tiles[:2], AREA) as daemon:
        outcome(daemon)
    (tmp_path / "encoder.txt").write_text("")

    def tilegate(*words):
        command = [sys.executable, "-m", "edge", *map(str, words), "--tiles", "2", "--config", daemon.path]
        env = os.environ | {"PYTHONPATH": f"{tmp_path}:{Path.cwd()}"}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=90)

    assert tilegate("capture", tmp_path / "data", "good", "--start-belt").returncode == 0
    record = read_record(tmp_path / "data")
    assert (record.make, record.sensor) == ("Aravis", "Fake")

    bundle = read_bundle(model_path)
    other = msgspec.to_builtins(record) | {"make": "Basler"}
    bundle = dataclasses.replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, camera=other))
    (tmp_path / "other.tilegate").write_bytes(bundle.pack())
    daemon.path.write_text(daemon.path.read_text().replace(json.dumps(str(model_path)), '"other.tilegate"'))
    refused = tilegate("run")
    assert refused.returncode and "make was Basler and is now Aravis" in refused.stderr


def test_a_line_of_16_megapixels_in_colour_stays_under_500_mb(tmp_path, model_path, tiles):
    side = 3200
    camera = (
        f'pixel_format = "BayerRG8"\nwidth = 4096\nheight = 4096\nframe_rate = 7\nmm_per_px = {160 / side}\n'
    )
    slower = [("speed_mm_s = 1000", "speed_mm_s = 150"), ("= 1400", "= 600")]
    large = [cv2.resize(tile, (side, side)) for tile in tiles[:2]]
    most_mb = 0
    with filmed(tmp_path, model_path, large, camera, changes=slower) as daemon:
        main = psutil.Process(daemon.process.pid)
        daemon.wait_for_state("running")
        while daemon.process.poll() is None:
            with contextlib.suppress(psutil.Error):
                most_mb = max(
                    most_mb, sum(each.memory_full_info().pss for each in [main, *main.children()]) / 1e6
                )
            time.sleep(0.02)
        kinds, _ = outcome(daemon)
    print(f"\n{most_mb:.0f} MB at most, with the fake camera's own pictures")
    assert len(kinds) == 2 and not {"not-inspected", "no-whole-tile"} & set(kinds)
    assert most_mb < 500


def test_a_hundred_changeovers_leave_nothing_behind(tmp_path, monkeypatch):
    picture, process = np.zeros((2048, 2048), np.uint8), psutil.Process()

    def film(_):
        time.sleep(0.02)
        return Exposure(picture, time.monotonic_ns())

    made, counts = Fake(tmp_path, film, patch=monkeypatch.setattr), []
    for exposure_us in range(100, 200):
        with opened(width=2048, height=2048, exposure_us=exposure_us) as camera:
            take(camera, 2)
        counts.append((process.num_fds(), process.num_threads(), process.memory_info().rss))
    early, late = np.min(counts[10:30], axis=0), np.min(counts[-20:], axis=0)
    assert (made.held, *late[:2]) == (0, *early[:2])
    assert late[2] - early[2] < 30e6
