"""Writes what the virtual cameras play into the rig's root. They show each picture four times, and loop."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from edge.sim.tiles import draw_tile, on_belt, write_tiles

MODEL = "footage/model.tilegate"
TILE_PX = 256
AREA_SIZE, STRIP_SIZE = (640, 480), (1456, 96)
STEP_PX, STRIPS = 40, 16
"""The scanned belt is a loop of STRIPS steps, with one tile in its middle."""
BIT_PX = 16


def strip_number(pixels):
    """Reads the number that a strip carries in its margin, in place of an encoder, and wipes it."""
    number = sum(int(pixels[bit * BIT_PX + BIT_PX // 2, BIT_PX // 2] > 128) << bit for bit in range(4))
    pixels[:, : 2 * BIT_PX] = pixels[:, 2 * BIT_PX : 4 * BIT_PX]
    return number


def footage():
    rng = np.random.default_rng(0)
    tile = cv2.cvtColor(draw_tile("good", rng, (TILE_PX, TILE_PX)), cv2.COLOR_BGR2GRAY)
    belt = on_belt(tile, (STRIP_SIZE[0], STEP_PX * STRIPS), rng, turn_deg=3)
    rows = np.arange(STRIP_SIZE[1]) - STRIP_SIZE[1] // 2
    strips = [belt.take(rows + number * STEP_PX, axis=0, mode="wrap") for number in range(STRIPS)]
    for number, strip in enumerate(strips):
        for bit in range(4):
            strip[bit * BIT_PX : (bit + 1) * BIT_PX, :BIT_PX] = 255 * (number >> bit & 1)
    return {
        "tile": [on_belt(tile, AREA_SIZE, rng, turn_deg=3)],
        "empty": [on_belt(tile, AREA_SIZE, rng, shift_px=(0, 900))],
        "passing": [on_belt(tile, AREA_SIZE, rng, shift_px=(0, y)) for y in range(-400, 400, STEP_PX)],
        "strips": strips,
        "empty-strips": [belt[: STRIP_SIZE[1]]],
    }


def write_model(root):
    """Trained on grey tiles like the one in the footage."""
    from training.data.dataset import read_dataset  # the rig, which also imports this file, cannot train
    from training.learning.pipeline import Options, train

    with tempfile.TemporaryDirectory() as folder:
        write_tiles(Path(folder), {"good": 30, "crack": 15}, seed=1)
        for path in Path(folder).rglob("*.png"):
            cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        (root / MODEL).write_bytes(train(read_dataset(Path(folder)), Options(maps=False)).bundle.pack())


def write_footage(root):
    shutil.rmtree(root / "footage", ignore_errors=True)
    cameras = {}
    for name, pictures in footage().items():
        (root / "footage" / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            path = root / "footage" / name / f"{number}.jpg"
            cv2.imwrite(str(path), cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), [cv2.IMWRITE_JPEG_QUALITY, 98])
        height, width = pictures[0].shape
        cameras[name] = {
            "supported_formats": [{"width": width, "height": height, "frame_rates": [10, 600]}],
            "frames": {"path": f"/footage/{name}"},
            "model": name,
        }
    (root / "usr/share/libcamera/pipeline/virtual/virtual.yaml").write_text(json.dumps(cameras, indent=1))


if __name__ == "__main__":
    write_footage(Path(sys.argv[1]))
    write_model(Path(sys.argv[1]))
