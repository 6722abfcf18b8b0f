"""What libcamera takes only from a pipeline file: how long it waits, and the sensor's own buffers."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from edge.config.board import is_pi_5
from edge.config.modes import Mode

STRIP_BUFFERS = 24
PI_5_SENSOR_BUFFERS = 4
"""libcamera has no setting for these. It fills one only if a configuration is queued for it."""
TRIGGER_TIMEOUT_MS = 2_000_000_000
"""libcamera stops a camera that sends no frame for a second. A triggered one may be idle for days."""

_VARIABLE = "LIBCAMERA_RPI_CONFIG_FILE"


@contextmanager
def pipeline_file(mode: Mode) -> Iterator[None]:
    """Holds for a camera manager started within. Import picamera2 first: that may name a file of its own."""
    pi_5, options = is_pi_5(), {}
    if mode.triggered:
        options["camera_timeout_value_ms"] = TRIGGER_TIMEOUT_MS
    if mode.strips and pi_5:
        options["num_cfe_config_queue"] = PI_5_SENSOR_BUFFERS
    elif mode.strips:
        options["min_total_unicam_buffers"] = STRIP_BUFFERS
    if not options:
        yield
        return
    earlier = os.environ.get(_VARIABLE, "")
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        target = "pisp" if pi_5 else "bcm2835"
        json.dump({"version": 1.0, "target": target, "pipeline_handler": options}, file)  # JSON is YAML too
        file.flush()
        os.environ[_VARIABLE] = file.name
        try:
            yield
        finally:
            os.environ[_VARIABLE] = earlier  # libcamera takes an empty one for none
