"""A picamera2 that films the mock line. It knows where the tiles are from the pin log alone."""

import json
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from tests.edge.camera.stand_in import Picamera2

BELT_LEVEL = 28


class StreamingCamera(Picamera2):
    """Tiles move down the picture. They come in the order of the files in `pictures`."""

    def __init__(self, folder, speed_mm_s, view_mm, mm_per_px):
        """`view_mm` is from the photo-eye to the middle of the view."""
        super().__init__(folder)
        self.model, self.filters = "imx477", None
        self._log = folder / "pins.jsonl"
        self._tiles = [cv2.imread(str(path)) for path in sorted((folder / "pictures").iterdir())]
        self._speed_mm_s, self._view_mm, self._mm_per_px = speed_mm_s, view_mm, mm_per_px

    def start(self):
        threading.Thread(target=self._film, daemon=True).start()

    def _film(self):
        configuration = self.camera_configuration()
        period_ns = 1000 * configuration["controls"]["FrameDurationLimits"][0]
        at_ns = time.monotonic_ns()
        while not self.closed:
            at_ns += period_ns
            time.sleep(max(0, at_ns + period_ns - time.monotonic_ns()) / 1e9)  # It is read out first.
            self.send(self._draw(at_ns, *configuration["main"]["size"]), SensorTimestamp=at_ns)

    def _draw(self, at_ns, width, height):
        frame = np.full((height, width, 3), BELT_LEVEL, np.uint8)
        lines = [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]
        trips_ns = [line["at_ns"] for line in lines if line.get("pin") == "photo_eye" and line["on"]]
        for tile, trip_ns in zip(self._tiles, trips_ns, strict=False):
            past_mm = (at_ns - trip_ns) * self._speed_mm_s / 1e9 - self._view_mm
            top, left = (
                round(height / 2 + past_mm / self._mm_per_px) - len(tile),
                (width - tile.shape[1]) // 2,
            )
            first, last = max(top, 0), min(top + len(tile), height)
            if first < last:
                frame[first:last, left : left + tile.shape[1]] = tile[first - top : last - top]
        return frame


def install(folder, **geometry):
    """Call it from `sitecustomize`, which every process of the daemon runs."""
    sys.modules.update(StreamingCamera(Path(folder), **geometry).modules())
