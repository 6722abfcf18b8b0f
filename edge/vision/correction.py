"""Undoes uneven light and lens distortion in a frame or a strip."""

import cv2
import numpy as np

from edge.vision.calibration import Calibration

_ALL = slice(None)


def camera_matrix(width: int, height: int) -> np.ndarray:
    return np.array([[width, 0, (width - 1) / 2], [0, width, (height - 1) / 2], [0, 0, 1]])


class Correction:
    """For frames of `rows` rows: the whole calibrated frame, or a strip from its middle."""

    def __init__(self, calibration: Calibration, rows: int) -> None:
        width, height = calibration.width, calibration.height
        self.places: np.ndarray | None = None
        self._boost: np.ndarray | None = None
        if lens := calibration.lens:
            matrix, distortion = camera_matrix(width, rows), np.array([lens.k1, lens.k2, 0, 0])
            self.places = cv2.initUndistortRectifyMap(
                matrix, distortion, None, matrix, (width, rows), cv2.CV_32FC2
            )[0]
        if flat := calibration.flat:
            # Kept as the gain above 1 in 255 steps, since multiplying in 8 bits is several times quicker.
            extra = np.array(flat.gains, np.float32).reshape(flat.rows, flat.columns, -1) - 1
            self._step = max(float(extra.max()), 1e-3) / 255
            top = (height - rows) // 2
            boost = cv2.convertScaleAbs(cv2.resize(extra / self._step, (width, height))[top : top + rows])
            self._boost = self._undistort(boost, _ALL)

    def apply(self, pixels: np.ndarray, rows: slice = _ALL) -> np.ndarray:
        """Those rows of the corrected frame. With nothing to correct, no copy is made."""
        pixels = self._undistort(pixels, rows)
        if self._boost is None:
            return pixels
        extra = cv2.multiply(pixels, self._boost[rows], scale=self._step)
        return cv2.add(pixels, extra, dst=extra)

    def _undistort(self, pixels: np.ndarray, rows: slice) -> np.ndarray:
        if self.places is None:
            return pixels if rows == _ALL else pixels[rows]
        return cv2.remap(pixels, self.places[rows], None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
