"""A stand-in for picamera2, on a Pi, for what libcamera's virtual camera cannot be made to show."""

import contextlib
import json
import os
import re
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

PADDING = 16
FULL_SIZE = (1456, 1088)
BGGR, MONO = 3, 5
CONTROLS = [
    "ExposureTime",
    "AnalogueGain",
    "AwbEnable",
    "ColourGains",
    "FrameDurationLimits",
    "NoiseReductionMode",
]


def stock_tuning(name):
    """Adaptive contrast is on unless a tuning says otherwise."""
    return {
        "version": 2.0,
        "algorithms": [
            {"rpi.black_level": {"of": name}},
            {"rpi.alsc": {"omega": 1.3, "n_iter": 100}},
            {"rpi.contrast": {"gamma_curve": [0, 0, 65535, 65535]}},
        ],
    }


class Picamera2:
    """As in libcamera, the tuning and the pipeline file are read once, by whatever starts the manager."""

    def __init__(self, root):
        self._root = root
        self.model, self.filters = "imx296", BGGR
        self.tuning_files = {
            f"{name}.json": stock_tuning(name) for name in ("imx296", "imx296_mono", "imx477")
        }
        self.manager = None
        self.opened = 0
        self.crop_holds = True
        self.camera_controls = dict.fromkeys(CONTROLS) | {
            "ExposureTime": (29, 15_534_385, 20_000),
            "AnalogueGain": (1.0, 16.0, 1.0),
        }
        self.configurations = []
        self.first_frames = [{}]
        self.hangs_in = None
        self.released = threading.Event()
        self.closed = False

    def __call__(self, number, tuning=None):
        self._enter("open")
        self._start_manager(tuning)
        if number > 0:
            raise RuntimeError(f"No camera number {number} found")
        self.opened += 1
        self.closed = False
        self.camera_properties = {"Model": self.model}
        if self.filters is not None:
            self.camera_properties |= {
                "ColorFilterArrangement": self.filters,
                "ScalerCropMaximum": (0, 0, 0, 0),
            }
        return self

    def global_camera_info(self):
        self._start_manager(None)
        return [{"Model": self.model}]

    def load_tuning_file(self, name):
        if name not in self.tuning_files:
            raise RuntimeError("Tuning file not found")
        return json.loads(json.dumps(self.tuning_files[name]))

    def create_video_configuration(self, **configuration):
        return configuration

    def configure(self, configuration):
        if unknown := configuration["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        if self.filters is not None:
            # The driver lists one mode, whatever its crop. ScalerCropMaximum is the crop itself.
            configuration = configuration | {"sensor": {"bit_depth": 10, "output_size": FULL_SIZE}}
            self.camera_properties = self.camera_properties | {"ScalerCropMaximum": self._crop()}
        self.configurations.append(configuration)

    def camera_configuration(self):
        return self.configurations[-1]

    def start(self):
        self._enter("start")
        for metadata in self.first_frames:
            self.send(**metadata)

    def close(self):
        self._enter("close")
        self.closed, self.manager = True, None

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

    def _start_manager(self, tuning):
        if self.manager is None:
            path = os.environ.get("LIBCAMERA_RPI_CONFIG_FILE")
            pipeline = json.loads(Path(path).read_text()) if path else None
            self.manager = SimpleNamespace(tuning=tuning, pipeline=pipeline)

    def _crop(self):
        crops = re.findall(r"crop:\((\d+),(\d+)\)/(\d+)x(\d+)", (self._root / "bin/calls").read_text())
        held = crops and self.crop_holds and self.model == "imx296"
        return tuple(map(int, crops[-1])) if held else (0, 0, *FULL_SIZE)

    def _enter(self, call):
        if call == self.hangs_in:
            self.released.wait()
