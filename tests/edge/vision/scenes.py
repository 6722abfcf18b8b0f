"""Draws what a camera would see, with edges that fall between pixels."""

import cv2
import numpy as np

GLAZE, BELT = 190, 30
_FINE = 4


def rectangle(middle, size, turn_deg=0.0):
    """Corners, clockwise from the top left."""
    half = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    return half @ np.array([[cos, sin], [-sin, cos]]) + middle


def cover(polygon, size):
    """The share of each pixel that lies inside the polygon."""
    fine = np.zeros((size[1] * _FINE, size[0] * _FINE), np.uint8)
    points = (np.asarray(polygon, float) + 0.5) * _FINE - 0.5
    cv2.fillPoly(fine, [np.rint(points * 16).astype(np.int32)], 255, shift=4)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def scene(*tiles, size=(640, 480), glaze=GLAZE, belt=BELT, holes=(), blur=0.0, noise=1.5):
    """Polygons of glaze on a belt. The belt shows through `holes`."""
    share = np.zeros(size[::-1], np.float32)
    for tile in tiles:
        share = np.maximum(share, cover(tile, size))
    for hole in holes:
        share *= 1 - cover(hole, size)
    if blur:
        share = cv2.GaussianBlur(share, (0, 0), blur)
    grain = np.random.default_rng(0).standard_normal(share.shape, np.float32) * noise
    if np.ndim(glaze):
        share, grain = share[..., None], grain[..., None]
    return np.clip(np.rint(belt + np.subtract(glaze, belt) * share + grain), 0, 255).astype(np.uint8)


def through_lens(picture, k1):
    """Barrel distortion for a negative k1, in the model that calibration uses."""
    height, width = picture.shape[:2]
    y, x = np.indices((height, width), np.float32)
    x, y = x - (width - 1) / 2, y - (height - 1) / 2
    seen = (x * x + y * y) / width**2
    stretch = np.ones_like(seen)
    for _ in range(8):
        stretch = 1 / (1 + k1 * seen * stretch**2)
    places = x * stretch + (width - 1) / 2, y * stretch + (height - 1) / 2
    return cv2.remap(picture, *np.float32(places), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def in_uneven_light(picture):
    """The corners get two thirds of the middle's light."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in picture.shape[:2]), indexing="ij")
    light = 1 - (x * x + y * y) / 6
    return np.rint(picture * (light if picture.ndim == 2 else light[..., None])).astype(np.uint8)


def chessboard(size=(640, 480), square_px=40, squares=(13, 9), turn_deg=2):
    board = np.indices(squares[::-1]).sum(axis=0) % 2 * 190 + 30
    fine = np.kron(board, np.ones((square_px * _FINE,) * 2)).astype(np.uint8)
    middle = (np.array(fine.shape[::-1]) - 1) / 2
    move = cv2.getRotationMatrix2D(tuple(middle), turn_deg, 1)
    move[:, 2] += (np.array(size) * _FINE - 1) / 2 - middle
    fine = cv2.warpAffine(fine, move, (size[0] * _FINE, size[1] * _FINE), borderValue=220)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
