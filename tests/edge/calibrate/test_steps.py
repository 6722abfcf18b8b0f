"""`tilegate calibrate`, with a script in place of the person at the line."""

import contextlib
import queue
import time

import cv2
import numpy as np
import pytest
from msgspec.structs import astuple

from edge.calibrate import belt_steps
from edge.cli import main
from edge.commands import calibrate
from edge.config import load_config
from edge.line.pins import Edge
from edge.model.colour import Colorimeter, difference
from edge.station.optics import Optics
from tests.edge.camera.fake_genicam import AREA, LINE, LINE_TRIGGER_MODE, Exposure, Fake
from tests.edge.daemon.running import wait_for
from tests.edge.model.charts import chart, glaze
from tests.edge.vision.scenes import chessboard, in_uneven_light, rectangle, scene, through_lens

CONFIG = """model = "tiles.tilegate"
[belt]
speed_mm_s = 400  # the nameplate's figure
tile_length_mm = 200
[camera]
folder = "view"
width = 640
height = 480
{camera}
[[gate]]
pin = 23
distance_mm = 1000
[mock]
{sections}
"""
EYE = "[photo_eye]\npin = 17\n"
ENCODER = EYE + "[encoder]\npin = 27\nmm_per_edge = 1\n"
MS = 1_000_000


class Bench:
    def __init__(self, folder, monkeypatch, capsys):
        self.path = folder / "line.toml"
        self._view, self._monkeypatch, self._capsys = folder / "view", monkeypatch, capsys
        self._view.mkdir()
        self._edges = queue.SimpleQueue()
        self.line_ok = []
        monkeypatch.setattr(calibrate, "open_pins", lambda *_: contextlib.nullcontext(self))

    def configure(self, sections=EYE, camera=""):
        self.path.write_text(CONFIG.format(sections=sections, camera=camera))

    def set(self, output, on):
        assert output == "line_ok"
        self.line_ok.append(on)

    def wait(self, timeout_s):
        with contextlib.suppress(queue.Empty):
            return self._edges.get(timeout=timeout_s)
        return []

    def lay(self, picture, answer=""):
        def act():
            cv2.imwrite(str(self._view / "now.png"), picture)
            return answer

        return act

    def run_belt(self, eye_ms, encoder_ms=(), answer="", from_ms=0):
        """Edges at these times from now. The photo-eye's alternate, blocked first."""

        def act():
            start_ns = time.monotonic_ns() + from_ms * MS
            eye = [Edge("photo_eye", 1 - n % 2, start_ns + ms * MS) for n, ms in enumerate(eye_ms)]
            self._edges.put(eye + [Edge("encoder", 1, start_ns + ms * MS) for ms in encoder_ms])
            time.sleep(0.05)
            return answer

        return act

    def calibrate(self, steps, *answers):
        script = list(answers)

        def answer(prompt):
            step = script.pop(0)
            return step() if callable(step) else step

        self._monkeypatch.setattr("builtins.input", answer)
        assert main(["calibrate", *steps.split(), "--config", str(self.path)]) == 0
        assert script == []
        self.output = self._capsys.readouterr().out
        return load_config(self.path)


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    bench = Bench(tmp_path, monkeypatch, capsys)
    bench.configure()
    return bench


def seen(picture):
    return in_uneven_light(through_lens(picture, -0.2))


def test_after_every_step_a_tile_is_even_and_measures_true(bench):
    tile = seen(scene(rectangle((320, 240), (400, 300), 3)))
    config = bench.calibrate(
        "",
        bench.lay(seen(scene(belt=220))),
        bench.lay(seen(chessboard()), "19,5"),  # as if the board lay nearer than the tile's face
        bench.lay(tile, ""),
        "150 mm",
        bench.lay(seen(scene())),
        bench.run_belt([0, 400, 2000, 2400], answer="1000", from_ms=60_000),
        "250",
        "1200",
    )
    located = Optics(config.camera).see(tile)
    assert astuple(located.size) == pytest.approx((150, 200, 0), abs=0.4)
    assert located.tile.min() >= 180
    assert (config.belt.speed_mm_s, config.belt.camera_mm, config.gates[0].distance_mm) == (500, 350, 1300)


def test_a_chart_in_uneven_light_gives_true_colours_until_the_light_is_calibrated_again(bench):
    bench.configure(camera="colour = true")
    sheet = bench.lay(in_uneven_light(scene(belt=(220, 220, 220), glaze=(0, 0, 0))))
    config = bench.calibrate("flat colour", sheet, bench.lay(in_uneven_light(chart(turn_deg=185))))
    colour_of = Colorimeter(Optics(config.camera).calibration.chart.profile)
    assert difference(colour_of(glaze((78, 3, 12))), (78, 3, 12)) < 1
    assert Optics(bench.calibrate("flat", sheet).camera).calibration.chart is None
    assert "repeat the step `colour`" in bench.output


def test_a_bouncing_photo_eye_and_an_encoder_give_the_encoder_s_step(bench):
    bench.configure(ENCODER)
    eye_ms = [101, 102, 103, 500, 501, 502, 2101, 2500]
    config = bench.calibrate(
        "speed", bench.run_belt(eye_ms, range(0, 3000, 3), answer="1000", from_ms=60_000)
    )
    assert (config.encoder.mm_per_edge, config.belt.speed_mm_s) == (1.5, 500)


def test_line_ok_toggles_only_from_the_word_start_to_the_end_of_its_step(bench):
    def while_off(answer):
        def act():
            time.sleep(0.1)
            changes = len(bench.line_ok)
            time.sleep(0.1)
            assert (len(bench.line_ok), bench.line_ok[-1:] in ([], [False])) == (changes, True)
            return answer

        return act

    def when_it_runs():
        wait_for(lambda: len(bench.line_ok) >= 4)
        return bench.run_belt([0, 5], [0] + [10] * 850)()

    bench.configure(ENCODER + "[signals]\nline_ok_pin = 24\nline_ok_ms = 10\n")
    bench.calibrate("gates camera", "", while_off(""), while_off("start"), when_it_runs, while_off("100"))
    assert bench.line_ok[:4] == [True, False, True, False]


def test_the_encoder_measures_the_way_to_a_gate(bench):
    bench.configure(ENCODER)
    config = bench.calibrate("gates", "", bench.run_belt([0, 5], [0] + [10] * 850))
    assert config.gates[0].distance_mm == pytest.approx(850, abs=1)


@pytest.mark.parametrize(
    ("mode", "seen_ms", "camera_mm"),
    [("photo-eye", 500, 300), ("photo-eye", -100, 60), ("line-scan", 500, 200)],
)
def test_a_passing_tile_gives_the_way_to_the_camera(bench, monkeypatch, mode, seen_ms, camera_mm):
    def camera_trips(files, sensors, count):
        tripped_ms = time.monotonic_ns() // MS + 1000
        bench.run_belt([1000, 1400], range(0, 3000, 5))()
        return [(tripped_ms + seen_ms) * MS]

    bench.configure(ENCODER.replace("= 1\n", "= 2\n"), f'mode = "{mode}"')
    bench.path.write_text(bench.path.read_text().replace('folder = "view"', ""))
    monkeypatch.setattr(belt_steps, "camera_trips", camera_trips)
    assert bench.calibrate("camera", "").belt.camera_mm == pytest.approx(camera_mm, abs=15)


def test_without_a_photo_eye_the_camera_times_the_belt(bench):
    bench.configure("", 'mode = "free-running"\nmm_per_px = 0.1\nframe_rate = 200')
    # The folder lays a tile 300 pixels long, then leaves half a view: 54 mm in all.
    config = bench.calibrate("speed", bench.lay(scene(belt=190, size=(300, 300)), "108"))
    assert config.belt.speed_mm_s == pytest.approx(800, rel=0.04)


def test_the_configuration_keeps_its_comments_and_rights(bench):
    bench.path.chmod(0o640)
    before = bench.path.read_text()
    bench.calibrate("gates", "700")
    assert bench.path.read_text() == before.replace("distance_mm = 1000", "distance_mm = 800.0")
    assert bench.path.stat().st_mode & 0o777 == 0o640


def test_a_step_that_fails_says_why_saves_nothing_and_may_be_skipped(bench):
    before = bench.path.read_text()
    bench.calibrate("flat gates", bench.lay(scene(belt=255)), "s", "far", "1,200", "nan", "50", "s")
    assert "change exposure_us" in bench.output
    assert bench.output.count("Type a length") == 3
    assert f"Not saved. {bench.path}: gate `reject` would have to fire" in bench.output
    assert bench.path.read_text() == before
    assert not bench.path.with_name("calibration.json").exists()


def test_an_unknown_step_and_a_stranger_s_calibration_are_refused(bench, capsys):
    assert main(["calibrate", "focus", "--config", str(bench.path)]) == 1
    bench.path.with_name("calibration.json").write_text("another line's")
    assert main(["calibrate", "flat", "--config", str(bench.path)]) == 1
    errors = capsys.readouterr().err
    assert "no step `focus`" in errors
    assert "does not use it" in errors


def test_a_line_camera_is_calibrated_on_a_standing_belt_and_by_a_tile_that_passes(
    bench, tmp_path, monkeypatch
):
    camera = 'driver = "genicam"\ndevice = "Fake_1"\nmode = "line-scan"\ntrigger_source = "Line1"\n'
    bench.configure(ENCODER, camera + "mm_per_line = 0.5\nstrip_rows = 32\nexposure_us = 300")
    bench.path.write_text(bench.path.read_text().replace('folder = "view"', ""))
    light, level = 1 - 0.4 * np.linspace(-1, 1, 640) ** 2, [0]
    passing = iter(np.split(scene(rectangle((320, 400), (300, 388), 2), size=(640, 960)), 30))

    def film(fake):
        time.sleep(0.002)
        clocked = fake.registers.read_register(LINE_TRIGGER_MODE)[1]
        rows = next(passing, np.full((32, 640), 30)) if clocked else np.full((32, 640), level[0])
        return Exposure((rows * light).astype(np.uint8), time.monotonic_ns())

    def lay(shade):
        return lambda: level.insert(0, shade) or ""

    Fake(tmp_path, film, AREA + LINE, patch=monkeypatch.setattr)
    config = bench.calibrate("flat lens scale belt", lay(220), "", "150", lay(30))
    optics = Optics(config.camera)
    assert (optics.mm_per_px, config.camera.mm_per_line) == pytest.approx((0.5, 200 / 388), rel=0.003)
    assert np.ptp(optics.correction.apply(np.tile(200 * light, (32, 1)).astype(np.uint8))[:, 16:-16]) <= 4
    assert optics.belt.colour == pytest.approx((30,), abs=2)
    assert optics.calibration.belt.lighting == (300, 1, 2, 2)
