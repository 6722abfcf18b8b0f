"""`tilegate run` as a real process on mock pins, watched only from outside."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import psutil

from edge.config import load_config
from edge.daemon.control import GetStatus, ask
from edge.files.pictures import find_pictures
from edge.terms.errors import TilegateError

# Five tiles a second. The gate catches a tile 50 ms either way, and a verdict has most of a second.
LINE = """
model = {model}
[belt]
speed_mm_s = 1000
tile_length_mm = 160
camera_mm = 100
run_up_s = 0
[[gate]]
pin = 22
distance_mm = 1000
pulse_ms = 20
[signals]
line_ok_pin = 24
line_ok_ms = 200
alarm_pin = 25
light_pin = 26
[journal]
commit_s = 0.1
[mock]
gap_mm = 40
pin_log = "pins.jsonl"
[camera]
folder = "pictures"
"""
EYE = "[photo_eye]\npin = 17\n"
ENCODER = "[encoder]\npin = 27\nmm_per_edge = 5\n"


def write_line(folder, model, pictures, rest=EYE, changes=()):
    (folder / "pictures").mkdir(exist_ok=True)
    for number, picture in enumerate(pictures):
        shutil.copy(picture, folder / "pictures" / f"{number:03}{picture.suffix}")
    text = LINE.format(model=json.dumps(str(model))) + rest
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "line.toml").write_text(text)
    return folder / "line.toml"


def sorted_pictures(inspector, folder):
    """Those that the model passes, and those that it rejects."""
    rejected = {path: inspector.inspect(path).reject for path in find_pictures(folder)}
    return [path for path in rejected if not rejected[path]], [path for path in rejected if rejected[path]]


def wait_for(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return found


class Running:
    def __init__(self, path, *arguments, env=None):
        self.path, self.config = path, load_config(path)
        self._errors = path.with_name("stderr.txt")
        outside = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "edge", "run", "--config", path, *arguments],
                stdout=errors,
                stderr=errors,
                env=outside | (env or {}),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                child.kill()
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        return self._errors.read_text()

    @property
    def vision(self):
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if "edge.daemon.vision" in child.cmdline())

    def status(self):
        with contextlib.suppress(TilegateError):
            return ask(self.config.runtime_folder, GetStatus())

    def wait_for_state(self, state):
        return wait_for(lambda: (status := self.status()) and status.state == state and status)

    def log(self):
        path = self.config.mock.pin_log
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def changes(self, pin):
        return [(line["at_ns"], line["on"]) for line in self.log() if line.get("pin") == pin]

    def rises(self, pin):
        return [at_ns for at_ns, on in self.changes(pin) if on]

    def diverted(self):
        """For each tile, whether the virtual belt saw a gate take it."""
        return [bool(line["gate"]) for line in self.log() if "tile" in line]
