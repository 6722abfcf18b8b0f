"""A line camera's picture of something, which it can take only as the belt carries that past."""

import time
from contextlib import closing

import numpy as np

from edge.calibrate.files import LineFiles
from edge.calibrate.sensors import TIMEOUT_S, Sensors
from edge.station.opener import open_camera
from edge.station.stitch import MARGIN_SHARE, MOST_BYTES
from edge.terms.errors import TilegateError
from edge.vision.correction import Correction
from edge.vision.presence import crosses_tile, profile_across


def scan(files: LineFiles, sensors: Sensors) -> np.ndarray:
    """The next thing to pass, corrected, with belt before and after it."""
    camera = files.config.camera
    correction = Correction(files.calibration, camera.strip_rows)
    margin = int(MARGIN_SHARE * camera.width / camera.strip_rows) + 2
    kept: list[np.ndarray] = []
    begun, clear = False, 0
    with closing(open_camera(camera)) as source:
        sensors.start_belt()
        print("  Run the belt.")
        deadline = time.monotonic() + TIMEOUT_S
        while not (begun and clear >= margin):
            if time.monotonic() > deadline or sum(rows.nbytes for rows in kept) > MOST_BYTES:
                raise TilegateError(
                    "Nothing passed under the camera whole. Check the light, and the encoder's wiring to the camera."
                )
            for frame in source.read(0.2):
                if begun and frame.after_gap:
                    raise TilegateError("Some lines were lost. Check the camera's cable.")
                kept.append(correction.apply(frame.pixels))
                covered = crosses_tile(profile_across(kept[-1], sideways=False), None)
                begun, clear = begun or covered, 0 if covered else clear + 1
                if not begun:
                    del kept[:-margin]
                elif clear >= margin:
                    break
    picture = np.concatenate(kept)
    return picture[::-1].copy() if camera.travel == "down" else picture
