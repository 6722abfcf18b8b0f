"""A colour chart and glazes, as a camera with its own idea of colour would see them."""

import cv2
import numpy as np

from edge.calibrate.chart import PATCHES
from edge.model.colour import SRGB_TO_XYZ, to_xyz

CROSSTALK = np.array([[0.62, 0.2, 0.03], [0.12, 0.72, 0.11], [0.04, 0.22, 0.74]])


def through_camera(labs, exposure=0.8):
    """Washed-out, warm, and with a tone curve that is not sRGB's."""
    light = to_xyz(np.array(labs, float)) @ np.linalg.inv(SRGB_TO_XYZ).T @ CROSSTALK.T * exposure
    return 255 * (1.25 * light / (light + 0.25)) ** 0.8


def noisy(picture, noise=2.0):
    grain = np.random.default_rng(0).standard_normal(picture.shape, np.float32) * noise
    return np.clip(np.rint(picture + grain), 0, 255).astype(np.uint8)


def glaze(lab, exposure=0.8):
    return noisy(np.zeros((64, 64, 3)) + through_camera([lab], exposure))


def chart(turn_deg=0, scale=1.0, exposure=0.8, noise=2.0, patches=PATCHES):
    """It lies on a light tile, which lies on the belt."""
    card = np.full((210, 310, 3), 22, np.float32)
    for number, colour in enumerate(through_camera(patches, exposure)):
        top, left = 10 + 50 * (number // 6), 10 + 50 * (number % 6)
        card[top : top + 40, left : left + 40] = colour
    frame = np.full((480, 640, 3), 30, np.float32)
    frame[30:-30, 60:-60] = 190
    move = cv2.getRotationMatrix2D((155, 105), turn_deg, scale)
    move[:, 2] += (165, 135)
    cv2.warpAffine(card, move, (640, 480), dst=frame, borderMode=cv2.BORDER_TRANSPARENT)
    return noisy(cv2.GaussianBlur(frame, (0, 0), 0.8), noise)
