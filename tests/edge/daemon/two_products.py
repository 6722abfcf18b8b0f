"""A line that makes two products, filmed by a picamera2 that knows the belt from the pin log alone.

The dark product is smaller and reflects half the light, so a picture at the other's exposure is plainly wrong.
"""

import json
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from tests.edge.camera.stand_in import Picamera2

MM_PER_PX, SPEED_MM_S, VIEW_MM, BELT_LEVEL = 0.625, 1000, 220, 20
LENGTHS_MM = {"light": 160, "dark": 120}
EXPOSURES_US = {"light": 200, "dark": 400}
LONGEST_US, START_S = 5000, 0.15
GOOD = 12
PATTERN = ["good", "good", "bad", "good", "bad"]
CAMERA = (
    f"colour = true\nwidth = 400\nheight = 420\nframe_rate = 40\nmm_per_px = {MM_PER_PX}\nexposure_us = 200\n"
)
SIZE = "[size]\nwidth_mm = 160\nlength_mm = 160\n"
DARK = "[belt]\ntile_length_mm = 120\n[size]\nwidth_mm = 120\nlength_mm = 120\n"
SITE = """
import sys
if "edge.daemon.vision" in sys.orig_argv:
    from tests.edge.daemon.two_products import FilmingCamera
    sys.modules.update(FilmingCamera({folder!r}).modules())
"""


def write_products(folder, model_path, tiles_folder, rest="", changes=()):
    """The line's configuration, with `light` on it, and the dark product's model as training would leave it."""
    import msgspec

    from edge import Inspector
    from edge.config import load_config
    from edge.files.pictures import find_pictures, read_picture
    from edge.station.optics import Optics
    from tests.deploy.lines import variant
    from tests.edge.daemon.running import EYE, write_line

    (folder / "models").mkdir()
    usual = [
        ('folder = "pictures"', ""),
        ("camera_mm = 100", "camera_mm = 300"),
        ("distance_mm = 1000", "distance_mm = 1400"),
        ("gap_mm = 40", "gap_mm = 120"),
    ]
    path = write_line(folder, "models/light.tilegate", [], CAMERA + EYE + SIZE + rest, [*usual, *changes])
    inspector, record = Inspector(model_path), msgspec.to_builtins(Optics(load_config(path).camera).record)
    for name, length_mm in LENGTHS_MM.items():
        side = round(length_mm / MM_PER_PX)
        tiles = [cv2.resize(read_picture(file), (side, side)) for file in find_pictures(tiles_folder)]
        tiles.sort(key=lambda tile: (verdict := inspector.inspect(tile)).score + verdict.unknown / 2)
        cv2.imwrite(str(folder / f"pictures/{name}-good.png"), tiles[0])
        cv2.imwrite(str(folder / f"pictures/{name}-bad.png"), tiles[-1])
        for number in range(GOOD):
            cv2.imwrite(str(folder / f"pictures/{name}-{number}.png"), tiles[number])
        target = folder / ("models" if name == "light" else "") / f"{name}.tilegate"
        variant(model_path, target, camera=record | {"exposure_us": EXPOSURES_US[name]})
    (folder / "dark.toml").write_text(DARK)
    (folder / "sitecustomize.py").write_text(SITE.format(folder=str(folder)))
    return path, {"PYTHONPATH": f"{folder}:{Path(__file__).parents[3]}"}


class FilmingCamera(Picamera2):
    def __init__(self, folder):
        super().__init__(Path(folder))
        self.model, self.filters = "imx477", None
        self._log = (Path(folder) / "pins.jsonl").open()
        self._pictures = {path.stem: cv2.imread(str(path)) for path in Path(folder, "pictures").iterdir()}
        self._only_good = Path(folder, "only good")
        """While this file exists, each tile is another good one."""
        self._tiles, self._product, self._starts = [], "light", 0

    def start(self):
        time.sleep(START_S)
        self._starts += 1
        threading.Thread(target=self._film, args=[self._starts], daemon=True).start()

    def _film(self, start):
        controls = self.camera_configuration()["controls"]
        period_ns, at_ns = 1000 * controls["FrameDurationLimits"][0], time.monotonic_ns()
        exposure_us = min(controls["ExposureTime"], LONGEST_US)
        while True:
            at_ns += period_ns
            time.sleep(max(0, at_ns + period_ns - time.monotonic_ns()) / 1e9)  # It is read out first.
            if self.closed or start != self._starts:
                return
            frame = self._draw(at_ns, exposure_us * controls["AnalogueGain"])
            self.send(frame, SensorTimestamp=at_ns, ExposureTime=exposure_us)

    def _draw(self, at_ns, light_us):
        for line in map(json.loads, self._log.readlines()):
            if "changeover" in line:
                self._product = "light" if line["changeover"] == "light" else "dark"
            if line.get("pin") == "photo_eye" and line["on"]:
                kind = PATTERN[len(self._tiles) % len(PATTERN)]
                kind = f"{len(self._tiles) % GOOD}" if self._only_good.exists() else kind
                self._tiles.append((line["at_ns"], self._product, kind))
        frame = np.full((420, 400, 3), min(255, BELT_LEVEL * light_us / EXPOSURES_US["light"]), np.uint8)
        for trip_ns, product, kind in self._tiles[-6:]:
            tile = self._pictures[f"{product}-{kind}"]
            past_mm = (at_ns - trip_ns) * SPEED_MM_S / 1e9 - VIEW_MM
            top, left = round(210 + past_mm / MM_PER_PX) - len(tile), (400 - len(tile)) // 2
            if (first := max(top, 0)) < (last := min(top + len(tile), 420)):
                part = cv2.convertScaleAbs(
                    tile[first - top : last - top], alpha=light_us / EXPOSURES_US[product]
                )
                frame[first:last, left : left + len(tile)] = part
        return frame
