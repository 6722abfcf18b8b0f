"""The real daemon on mock pins, with Aravis's fake camera filming the mock belt.

The camera knows the belt only as a real one would: by a wire from the encoder, and by what lies in view.
"""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

import edge
from edge.config import load_config
from edge.files.pictures import read_picture
from edge.sim.belt import Batch, VirtualBelt, first_gap_mm
from tests.edge.daemon.running import ENCODER, EYE, Running, sorted_pictures, write_line

BELT_LEVEL = 28
MM_PER_PX = 0.625
TILE_MM, CAMERA_MM = 160, 300
UNPLUGGED_S = 1.5
GENICAM = (
    'driver = "genicam"\ndevice = "Fake_1"\ncolour = true\nred_gain = 1\nblue_gain = 1\nexposure_us = 200\n'
)
AREA = f'pixel_format = "RGB8"\nwidth = 400\nheight = 480\nframe_rate = 40\nmm_per_px = {MM_PER_PX}\n'
LINES = (
    'mode = "line-scan"\ntrigger_source = "Encoder0"\npixel_format = "RGB8"\nwidth = 2048\nstrip_rows = 32\n'
    f"mm_per_line = {MM_PER_PX}\n"
)
SITE = "from tests.edge.daemon.genicam_line import install\ninstall({folder!r}, {faults!r}, {stop_mm!r})\n"


def good_and_bad(model, folder):
    return [list(map(read_picture, paths)) for paths in sorted_pictures(edge.Inspector(model), folder)]


@contextmanager
def filmed(folder, model, tiles, camera, faults=None, stop_mm=None, changes=()):
    """`faults` says what befalls the camera over which tiles. At `stop_mm` the belt stands for two seconds."""
    usual = [
        ('folder = "pictures"', ""),
        ("camera_mm = 100", f"camera_mm = {CAMERA_MM}"),
        ("distance_mm = 1000", "distance_mm = 1400"),
        ("gap_mm = 40", "gap_mm = 120"),
    ]
    path = write_line(folder, model, [], GENICAM + camera + EYE + ENCODER, [*usual, *changes])
    for number, tile in enumerate(tiles):
        cv2.imwrite(str(folder / "pictures" / f"{number:02}.png"), tile)
    (folder / "encoder.txt").touch()
    (folder / "sitecustomize.py").write_text(
        SITE.format(folder=str(folder), faults=faults or {}, stop_mm=stop_mm)
    )
    env = {"PYTHONPATH": f"{folder}:{Path(__file__).parents[3]}"}
    with Running(path, "--tiles", str(len(tiles)), env=env) as daemon:
        yield daemon


def outcome(daemon):
    """The journal's kind of reject for each tile, and whether the belt saw the gate take it."""
    assert daemon.process.wait(90) == 0, daemon.output
    with closing(sqlite3.connect(daemon.config.journal.folder / "journal.sqlite")) as db:
        kinds = [kind for (kind,) in db.execute("SELECT rejected_for FROM tiles ORDER BY id")]
    return kinds, daemon.diverted()


def install(folder, faults, stop_mm):
    """Every process of the daemon calls it as it starts."""
    if "edge.daemon.vision" in sys.orig_argv:
        from tests.edge.camera import fake_genicam as made

        film = Film(Path(folder), faults)
        camera = film.config.camera
        nodes = made.AREA + made.LATCH + (made.LINE if camera.line_camera else [])
        made.Fake(folder, film, nodes, sensor=(8192, 4096)).unplugged = film.cable
    elif {"run", "capture"} & set(sys.orig_argv):
        _wire_encoder(Path(folder), stop_mm)


def _wire_encoder(folder, stop_mm):
    wire, step = os.open(folder / "encoder.txt", os.O_WRONLY | os.O_APPEND), VirtualBelt._encoder_edge

    def wired(belt, number, mm_per_edge):
        os.write(wire, f"{belt.motion.now_ns} {number * mm_per_edge}\n".encode())
        if number * mm_per_edge == stop_mm:
            belt.motion.after(2e9, belt.drive_at, belt.motion.speed_mm_s)
            belt.drive_at(0)
        step(belt, number, mm_per_edge)

    VirtualBelt._encoder_edge = wired


class Cable:
    """It is pulled once and stays out for a while, however often the vision process is restarted."""

    def __init__(self, path):
        self._path = path

    def set(self):
        if not self._path.exists():
            self._path.touch()

    def is_set(self):
        return self._path.exists() and time.time() < self._path.stat().st_mtime + UNPLUGGED_S


class Film:
    """Tiles move down the picture."""

    def __init__(self, folder, faults):
        self.config, self.cable = load_config(folder / "line.toml"), Cable(folder / "unplugged")
        self._faults, self._camera = faults, self.config.camera
        self._mm_per_px = self._camera.mm_per_line or self._camera.mm_per_px
        self._tiles = [
            self._sensed(cv2.imread(str(path))) for path in sorted((folder / "pictures").iterdir())
        ]
        self._wire, self._pins = (folder / "encoder.txt").open(), (folder / "pins.jsonl").open()
        self._times_ns, self._places_mm, self._pulses_ns = [0], [0.0], []
        self._at_ns = self._line_mm = None
        self._armed = False

    def __call__(self, fake):
        from tests.edge.camera.fake_genicam import Exposure

        camera = self._camera
        wait = self._lines if camera.line_camera else self._pulse if camera.mode.triggered else self._period
        while fake.acquiring:
            self._listen()
            if found := wait(fake):
                start_ns, middle_mm = found
                content, fault = self._draw(middle_mm - CAMERA_MM + camera.mode.centring_mm(self.config.belt))
                if fault == "unplugged":
                    self.cable.set()
                return Exposure(content, start_ns, fault)
            time.sleep(0.002)

    def _sensed(self, tile):
        if self._camera.pixel_format == "RGB8":
            return tile[..., ::-1]
        mosaic = tile[..., 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = tile[::2, ::2, 2], tile[1::2, 1::2, 0]
        return mosaic

    def _listen(self):
        for at_ns, place_mm in map(str.split, self._wire.readlines()):
            self._times_ns.append(int(at_ns))
            self._places_mm.append(float(place_mm))
        lines = map(json.loads, self._pins.readlines())
        self._pulses_ns += [line["at_ns"] for line in lines if line.get("pin") == "trigger" and line["on"]]

    def _exposed(self, at_ns):
        """Once the belt's place at that time is known."""
        if self._times_ns[-1] >= at_ns or time.monotonic_ns() > at_ns + 200_000_000:
            return at_ns, np.interp(at_ns, self._times_ns[-400:], self._places_mm[-400:])

    def _period(self, fake):
        self._at_ns = self._at_ns or time.monotonic_ns()
        if found := self._exposed(self._at_ns):
            self._at_ns += fake.period_ns
        return found

    def _pulse(self, _):
        if not self._armed:  # The log also holds the pulses from before it was opened.
            self._armed, self._pulses_ns = True, []
        if found := self._pulses_ns and self._exposed(self._pulses_ns[0]):
            del self._pulses_ns[0]
        return found

    def _lines(self, _):
        frame_mm = self._camera.strip_rows * self._mm_per_px
        start_mm = self._line_mm = self._line_mm or self._places_mm[-1] + self.config.encoder.mm_per_edge
        if self._places_mm[-1] >= start_mm + frame_mm:
            self._line_mm += frame_mm
            return round(np.interp(start_mm, self._places_mm, self._times_ns)), start_mm + frame_mm / 2

    def _draw(self, point_mm):
        """`point_mm` is where the belt was when what is now in the middle passed the photo-eye."""
        width, height = self._camera.frame_size
        frame, fault = np.full((height, width, *self._tiles[0].shape[2:]), BELT_LEVEL, np.uint8), ""
        first_mm = first_gap_mm(self.config, Batch.of(self.config, "", ""))
        for number, tile in enumerate(self._tiles):
            past_mm = point_mm - first_mm - number * (TILE_MM + self.config.mock.gap_mm)
            top, left = (
                round(height / 2 + past_mm / self._mm_per_px) - len(tile),
                (width - tile.shape[1]) // 2,
            )
            top -= top % 2 * (tile.ndim == 2)  # The tile is already a mosaic.
            first, last = max(top, 0), min(top + len(tile), height)
            if first < last:
                frame[first:last, left : left + tile.shape[1]] = tile[first - top : last - top]
            if abs(past_mm - TILE_MM / 2) < (10 if self._camera.line_camera else 0.3 * TILE_MM):
                fault = self._faults.get(number, "")
        return frame[::-1] if self._camera.line_camera else frame, fault
