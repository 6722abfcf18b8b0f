"""Measures a frame for whoever is setting the lens and the light."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.console.evidence import data_address, shrunk

PICTURE_PX = 800
DETAIL_PX = (320, 200)
BINS = 64
WHITE = 254
MOST_CLIPPED = 0.005
LEAST_BRIGHT = 140
"""The level that the brightest hundredth of the picture should reach."""
EDGE_SHARE = 0.002
CLIPPED_BGR = (60, 40, 255)


class Exposure(NamedTuple):
    levels: np.ndarray
    """The share of the pixels at each."""
    clipped: float
    bright: int

    @property
    def burnt(self) -> bool:
        return self.clipped > MOST_CLIPPED

    @property
    def advice(self) -> str:
        """Empty if the exposure is right."""
        if self.burnt:
            return (
                "Too bright: defects in the red parts cannot be seen. Shorten the exposure or close the iris."
            )
        return (
            "Too dark. Add light, open the iris or lengthen the exposure."
            if self.bright < LEAST_BRIGHT
            else ""
        )


class Aids(NamedTuple):
    picture: str
    """With what is burnt out in red."""
    detail: str
    """The middle, pixel for pixel."""
    size: tuple[int, int]
    focus: float
    histogram: list[float]
    exposure: Exposure


def exposure_of(frame: np.ndarray) -> Exposure:
    peak = _peak(frame)
    levels = cv2.calcHist([peak], [0], None, [256], [0, 256]).ravel() / peak.size
    return Exposure(levels, float(levels[WHITE:].sum()), int(np.searchsorted(np.cumsum(levels), 0.99)))


def _peak(frame: np.ndarray) -> np.ndarray:
    """One burnt-out channel hides a stain, however dim the other two are."""
    return cv2.max(cv2.max(*(planes := cv2.split(frame))[:2]), planes[2]) if frame.ndim == 3 else frame


def measure(frame: np.ndarray) -> Aids:
    height, width = frame.shape[:2]
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
    exposure = exposure_of(peak := _peak(frame))
    shown = shrunk(frame, PICTURE_PX)
    shown = shown if frame.ndim == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2BGR)
    shown[shrunk(cv2.compare(peak, WHITE, cv2.CMP_GE), PICTURE_PX) > 0] = CLIPPED_BGR
    left, top = max(0, (width - DETAIL_PX[0]) // 2), max(0, (height - DETAIL_PX[1]) // 2)
    bins = np.sqrt(exposure.levels.reshape(BINS, -1).sum(axis=1))
    return Aids(
        picture=data_address(shown, "jpeg"),
        detail=data_address(frame[top : top + DETAIL_PX[1], left : left + DETAIL_PX[0]], "png"),
        size=(width, height),
        focus=focus(grey),
        histogram=(bins / bins.max()).tolist(),
        exposure=exposure,
    )


def focus(grey: np.ndarray) -> float:
    """The slope of the steepest edges, in percent of the brightness for each pixel. Blur lowers it, light does not."""
    across, down = (cv2.Sobel(grey, cv2.CV_16S, *order) for order in ((1, 0), (0, 1)))
    slope = cv2.max(cv2.convertScaleAbs(across, alpha=1 / 4), cv2.convertScaleAbs(down, alpha=1 / 4))
    steepest_first = cv2.calcHist([slope], [0], None, [256], [0, 256]).ravel()[::-1]
    taken = np.diff(np.minimum(np.cumsum(steepest_first), max(1, EDGE_SHARE * grey.size)), prepend=0)
    return float(np.average(np.arange(255, -1, -1), weights=taken) / 2 / max(cv2.mean(grey)[0], 1) * 100)
