"""Shade lots as a user meets them: the command, the simulated belt, the daemon, the journal and replay."""

import csv
import json
import shutil
import subprocess
import sys

import cv2
import msgspec
import numpy as np
import pytest

from edge import Inspector
from edge.cli import main
from edge.config import load_config
from edge.config.camera import CameraSettings
from edge.line.drift import DriftWatch
from edge.line.routing import Lane, Routing, choose_gate
from edge.model.signs import signs_of
from edge.sim.simulation import simulate
from edge.sim.tiles import GLAZE_BGR, draw_tile
from edge.station.optics import Optics
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.terms.verdict import Verdict
from tests.edge.model.charts import chart

GAINS = {"dark": 0.972, "light": 1.028, "none": 1.0}
LINE = """
model = "{model}"
belt = {{ speed_mm_s = 1000, tile_length_mm = 100, camera_mm = 60, run_up_s = 0 }}
photo_eye = {{ pin = 17 }}
camera = {{ folder = "{tiles}", colour = true }}
gate = [
    {{ name = "reject", pin = 22, distance_mm = 1000, pulse_ms = 10 }},
    {{ name = "to dark", pin = 23, distance_mm = 1100, pulse_ms = 10, takes = "passes", lots = ["dark"] }},
    {{ name = "to light", pin = 24, distance_mm = 1200, pulse_ms = 10, takes = "passes", lots = ["light"] }},
]
journal = {{ folder = "kept" }}
mock = {{ gap_mm = 30 }}
"""
LANES = {"dark": "to dark", "light": "to light", "none": "reject"}


def shaded(gain, rng):
    tile = draw_tile("good", rng)
    return np.rint(tile * (GLAZE_BGR * gain / tile.mean(axis=(0, 1)))).astype(np.uint8)


def write(folder, lots, count, seed):
    rng = np.random.default_rng(seed)
    for lot in lots:
        (folder / lot).mkdir(parents=True)
        for number in range(count):
            cv2.imwrite(str(folder / lot / f"{number}.png"), shaded(GAINS[lot], rng))
    return folder


def shade(*words):
    return main(["shade", *map(str, words)])


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    return write(tmp_path_factory.mktemp("references"), ("dark", "light"), 3, seed=1)


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    return write(tmp_path_factory.mktemp("tiles"), GAINS, 2, seed=2)


@pytest.fixture(scope="module")
def model(references, model_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shaded.tilegate"
    assert shade(references, "--model", model_path, "-o", path) == 0
    return path


@pytest.fixture
def line(model, tiles, tmp_path):
    (tmp_path / "line.toml").write_text(LINE.format(model=model, tiles=tiles))
    return tmp_path / "line.toml"


def test_lots_can_be_tried_on_a_folder_and_only_a_chart_makes_it_ciede2000(
    references, tiles, tmp_path, capsys
):
    assert shade(references, "--try", tiles, "--json") == 0
    out, err = capsys.readouterr()
    rows = [json.loads(row) for row in out.splitlines()]
    assert [row["lot"] for row in rows] == ["dark", "dark", "light", "light", "none", "none"]
    assert "CIEDE2000" not in out + err
    cv2.imwrite(str(tmp_path / "chart.png"), chart())
    assert shade(references, "--try", tiles, "--json", "--chart", tmp_path / "chart.png") == 0
    assert {json.loads(row)["unit"] for row in capsys.readouterr().out.splitlines()} == {"CIEDE2000"}


def test_a_defective_tile_gets_no_lot_and_a_model_without_lots_measures_no_colour(model, model_path, tiles):
    cracked = Inspector(model).inspect(draw_tile("stain", np.random.default_rng(0)))
    assert (cracked.reject, cracked.lot) == (True, "")
    plain = Inspector(model_path).inspect(tiles / "none" / "0.png")
    assert (plain.reject, plain.colour) == (False, None)
    stray = Inspector(model).inspect(tiles / "none" / "0.png")
    assert (stray.reject, stray.lot) == (True, "none")
    assert "in no shade lot" in stray.reason


def test_each_lot_reaches_its_lane_and_replays_there_without_pictures(model, tiles, line, tmp_path, capsys):
    log, journal = [], tmp_path / "journal"
    summary = simulate(model, tiles, 30, config=load_config(line), journal=journal, on_tile=log.append)
    log = [tile for tile in log if tile.inspected]
    assert (summary.misrouted, set(summary.lots)) == (0, set(LANES))
    assert all(tile.gate == LANES[tile.lot] and f"/{tile.lot}/" in tile.file for tile in log)
    capsys.readouterr()
    assert main(["replay", str(journal), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["from_features"], result["changed"]) == (len(log), {})

    wider = tmp_path / "wider.tilegate"
    shutil.copytree(tiles / "dark", tmp_path / "lots" / "dark")
    assert shade(tmp_path / "lots", "--tolerance", 5, "--model", model, "-o", wider) == 0
    capsys.readouterr()
    main(["replay", str(journal), "--model", str(wider), "--json"])
    assert sum(json.loads(capsys.readouterr().out)["changed"].values()) == sum(t.lot != "dark" for t in log)


def test_the_daemon_sorts_lots_and_its_csv_shows_them(line, tmp_path):
    command = [sys.executable, "-m", "edge", "run", "--config", line, "--tiles", "9"]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    assert main(["journal", "--config", str(line), "--csv", str(tmp_path / "tiles.csv")]) == 0
    with (tmp_path / "tiles.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if not row["cause"]]
    assert {(row["lot"], row["gate"]) for row in rows} == set(LANES.items())
    assert all((float(row["shade_difference"]) > 1) == (row["lot"] == "none") for row in rows)
    assert main(["replay", "--config", str(line)]) == 0


def test_a_model_that_lost_its_lots_is_refused_by_a_line_that_sorts_them(model_path, tiles, line):
    with pytest.raises(TilegateError, match="has no lots"):
        simulate(model_path, tiles, config=load_config(line))


def test_a_change_of_lot_is_no_drift_but_a_dimming_lamp_is_before_a_tile_leaves_its_lot(model):
    inspector, rng = Inspector(model), np.random.default_rng(3)
    watch = DriftWatch(signs_of(inspector.manifest, inspector.model.describe))
    for gain, cause in ((GAINS["light"], None), (GAINS["dark"], None), (GAINS["dark"] - 0.012, "light")):
        pictures = [shaded(gain, rng) for _ in range(20)]
        verdicts = [Station(inspector.model, on_line=True).inspect(tile) for tile in pictures]
        assert not any(verdict.lot == "none" for verdict in verdicts)
        for verdict in verdicts * 75:
            watch.add(verdict)
        assert (watch.drift and watch.drift.cause) == cause


def test_class_outranks_lot_and_a_tile_near_no_lot_may_have_a_lane():
    rules = Routing(
        (
            Lane("bin", "rejects"),
            Lane("light", "passes", lots=("light",)),
            Lane("seconds", "passes", ("B",)),
            Lane("dark seconds", "passes", ("B",), lots=("dark",)),
            Lane("odd shades", "rejects", lots=("none",)),
        )
    )
    kinds = ("A", "light"), ("A", "dark"), ("B", "light"), ("B", "dark")
    gates = [choose_gate(rules, Verdict(label, 0.1, False, lot=lot)) for label, lot in kinds]
    assert gates == ["light", "", "seconds", "dark seconds"]
    assert choose_gate(rules, Verdict("B", 0.1, True, True, lot="none")) == "odd shades"
    assert choose_gate(rules, Verdict("crack", 0.9, True)) == choose_gate(rules, None) == "bin"


def test_tiles_near_no_lot_cannot_be_configured_into_a_good_lane(line):
    line.write_text(line.read_text().replace('["dark"]', '["dark", "none"]'))
    with pytest.raises(TilegateError, match='takes = "rejects"'):
        load_config(line)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no pictures"),
        ({"a.png": 100}, "in no lot's folder"),
        ({"None/a.png": 100}, "cannot be called"),
        ({"a/a.png": 100, "A/a.png": 120}, "look like one lot"),
        ({"a/a.png": (200, 255, 255)}, "too bright"),
        ({"a/a.png": 100, "a/b.png": 130}, "give --tolerance"),
        ({"a/a.png": 100, "b/a.png": (90, 100, 110)}, "grey pictures"),
    ],
)
def test_references_that_cannot_make_lots_are_refused(tmp_path, capsys, files, words):
    for name, colour in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), np.full((64, 64, 3), colour, np.uint8))
    assert shade(tmp_path) == 1
    assert words in capsys.readouterr().err


def test_references_from_another_camera_than_the_model_s_are_refused(
    references, model_path, tmp_path, capsys
):
    copy = shutil.copytree(references, tmp_path / "lots")
    for exposure_us, model, status in ((500, model_path, 0), (700, tmp_path / "500", 1)):
        record = Optics(CameraSettings(colour=True, exposure_us=exposure_us)).record
        (copy / "camera.json").write_bytes(msgspec.json.encode(record))
        assert shade(copy, "--model", model, "-o", tmp_path / str(exposure_us)) == status
    assert "exposure_us was 500 and is now 700" in capsys.readouterr().err
