"""A stand-in for picamera2, for the failures that its virtual camera cannot be made to show."""

import contextlib
import threading
import time
from types import SimpleNamespace

import numpy as np

PADDING = 16
CONTROLS = [
    "ExposureTime",
    "AnalogueGain",
    "AwbEnable",
    "ColourGains",
    "FrameDurationLimits",
    "NoiseReductionMode",
]


class Picamera2:
    def __init__(self):
        self.camera_controls = dict.fromkeys(CONTROLS)
        self.configurations = []
        self.first_frames = [{}]
        self.hangs_in = None
        self.released = threading.Event()
        self.closed = False

    def __call__(self, number):
        self._enter("open")
        return self

    def global_camera_info(self):
        return [{"Model": "imx296"}]

    def create_video_configuration(self, **configuration):
        return configuration

    def configure(self, configuration):
        if unknown := configuration["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        self.configurations.append(configuration)

    def camera_configuration(self):
        return self.configurations[-1]

    def start(self):
        self._enter("start")
        for metadata in self.first_frames:
            self.send(**metadata)

    def close(self):
        self._enter("close")
        self.closed = True

    def send(self, level=100, **metadata):
        """Hands the callback one frame, then reuses its buffer."""
        configuration = self.camera_configuration()
        (width, height), controls = configuration["main"]["size"], configuration["controls"]
        if configuration["main"]["format"] == "RGB888":
            buffer = np.zeros((height, width + PADDING, 3), np.uint8)[:, :width]
        else:
            buffer = np.zeros((height * 3 // 2, width + PADDING), np.uint8)
        buffer[:height, :width] = level
        metadata = {
            "SensorTimestamp": time.monotonic_ns(),
            "ExposureTime": controls["ExposureTime"],
            "AnalogueGain": controls["AnalogueGain"],
            "FrameDuration": controls["FrameDurationLimits"][0],
        } | metadata
        self.post_callback(SimpleNamespace(array=buffer, get_metadata=lambda: metadata))
        buffer[:] = 0

    def modules(self):
        return {
            "libcamera": SimpleNamespace(ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC")),
            "picamera2": SimpleNamespace(
                Picamera2=self, MappedArray=lambda request, stream, write: contextlib.nullcontext(request)
            ),
        }

    def _enter(self, call):
        if call == self.hangs_in:
            self.released.wait()
