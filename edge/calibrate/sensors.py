"""Lets the belt run, and records the photo-eye and the encoder, while calibration waits for a person or a tile."""

import threading
import time
from contextlib import closing

import numpy as np

from edge.calibrate.files import LineFiles
from edge.calibrate.prompts import BELT_WARNING, ask
from edge.config.line import SignalSettings
from edge.line.pins import Pins
from edge.station.opener import open_camera
from edge.station.optics import Optics
from edge.terms.errors import TilegateError

TIMEOUT_S = 120
QUIET_NS = 20_000_000
"""The photo-eye counts as clear once it has been so for this long. Shorter gaps are its bounce."""


class Sensors:
    def __init__(self, pins: Pins, signals: SignalSettings) -> None:
        self._pins, self._signals = pins, signals
        self._belt_may_run = False
        self._trips_ns: list[int] = []
        self._counts: list[tuple[int, int]] = [(time.monotonic_ns(), 0)]
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._record, name="sensors", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def start_belt(self) -> None:
        """Where line-OK stops the belt, it has to toggle, and the person is asked first."""
        if self._signals.line_ok_pin is not None:
            while ask(f"{BELT_WARNING} Type start:") != "start":
                pass
            self._belt_may_run = True

    def stop_belt(self) -> None:
        self._belt_may_run = False

    def edges_between(self, start_ns: int, end_ns: int) -> float:
        """Encoder edges, with the parts of one at either end."""
        time.sleep(0.1)  # lets the edge after `end_ns` arrive
        times_ns, counts = np.array(self._counts.copy()).T
        start, end = np.interp([start_ns, end_ns], times_ns, counts)
        if end - start < 1:
            raise TilegateError(
                "The encoder did not count. Check its wiring, and that it turns with the belt."
            )
        return float(end - start)

    def eye_trips(self, since_ns: int, count: int) -> list[int]:
        """When the first `count` tiles after `since_ns` reached the photo-eye."""
        deadline = time.monotonic() + TIMEOUT_S
        while len(trips := [at_ns for at_ns in self._trips_ns if at_ns >= since_ns]) < count:
            if time.monotonic() > deadline:
                raise TilegateError(
                    f"The photo-eye saw {len(trips)} of {count} tiles. Check its pin and aim."
                )
            time.sleep(0.02)
        return trips[:count]

    def _record(self) -> None:
        clear_ns: int | None = 0
        line_ok, toggle_s = False, 0.0
        while not self._closing.is_set():
            if (self._belt_may_run or line_ok) and time.monotonic() >= toggle_s:
                line_ok, toggle_s = not line_ok, time.monotonic() + self._signals.line_ok_ms / 1000
                self._pins.set("line_ok", line_ok)
            for sensor, value, at_ns in self._pins.wait(min(0.05, self._signals.line_ok_ms / 10_000)):
                if sensor == "encoder":
                    self._counts.append((at_ns, self._counts[-1][1] + value))
                elif sensor == "photo_eye":
                    if value and clear_ns is not None and at_ns - clear_ns > QUIET_NS:
                        self._trips_ns.append(at_ns)
                    clear_ns = None if value else at_ns


def camera_trips(files: LineFiles, sensors: Sensors, count: int) -> list[int]:
    """When the next `count` tiles reach the middle of the view, to half a frame."""
    config = files.config
    optics = Optics(config.camera, calibration=files.calibration)
    trips: list[int] = []
    clear_ns = None
    with closing(open_camera(config.camera, config.belt.speed_mm_s / (optics.mm_per_px or 1))) as camera:
        sensors.start_belt()
        print("  Run the belt.")
        deadline = time.monotonic() + TIMEOUT_S
        while len(trips) < count:
            if time.monotonic() > deadline:
                raise TilegateError(
                    f"The camera saw {len(trips)} of {count} tiles. Check its aim and the light."
                )
            for frame in camera.read(0.2):
                covered = optics.shows_tile(frame.pixels)
                if covered and clear_ns is not None:
                    trips.append((clear_ns + frame.middle_ns) // 2)
                clear_ns = None if covered else frame.middle_ns
    return trips[:count]
