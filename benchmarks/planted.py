"""Full frames of real marble on a belt, some with one planted pinhole or hairline."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.peer import SHARED, fixed_folds
from edge.features.kernels import grey
from edge.features.learnt import window
from edge.files.pictures import read_picture
from edge.sim.tiles import on_belt
from training.data.dataset import read_dataset

FRAME, TILE = (1456, 1088), (1320, 980)
DARKER = (0.25, 0.5)
"""By how much a planted defect dims its pixels."""


def plant(kind: str, tile: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The tile with a pinhole 3 pixels across, or a hairline 1 wide and 30 to 150 long; and its mask."""
    mask = np.zeros(tile.shape[:2], np.uint8)
    start = rng.uniform(0.03, 0.97, 2) * mask.shape[::-1]
    if kind == "pinhole":
        x, y = start.astype(int)
        mask[y - 1 : y + 2, x - 1 : x + 2] = [[128, 255, 128], [255, 255, 255], [128, 255, 128]]
    elif kind == "hairline":
        headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.2, 8))
        path = start + np.cumsum(np.c_[np.cos(headings), np.sin(headings)], axis=0) * rng.uniform(30, 150) / 7
        cv2.polylines(mask, [path.astype(np.int32)], False, 255)
    planted, on = tile.copy(), mask > 0
    planted[on] = (tile[on].T * (1 - mask[on] / 255 * rng.uniform(*DARKER))).T.round()
    return planted, mask


def write_frames(
    folder: Path,
    folds: tuple[int, ...],
    counts: dict[str, int],
    frame_size: tuple[int, int] = FRAME,
    tile_size: tuple[int, int] = TILE,
    colour: bool = True,
) -> Path:
    """Each tile is one photo from those folds, mirrored out to the size of the frame at its own sharpness."""
    rng = np.random.default_rng(folds)
    photos = np.array(read_dataset(SHARED / "data/marble-grades").names)
    photos = iter(rng.permutation(photos[np.isin(fixed_folds("marble-grades"), folds)]))
    for kind, count in counts.items():
        for part in ("images", "masks"):
            (folder / part / kind).mkdir(parents=True)
        for number in range(count):
            photo = read_picture(Path(next(photos)))
            surface = window(photo if colour else grey(photo), -100, -300, *tile_size[::-1])
            tile, mask = plant(kind, surface, rng)
            place = {"turn_deg": rng.uniform(-1.5, 1.5), "shift_px": rng.uniform(-15, 15, 2)}
            path = folder / f"images/{kind}/{number}.{'bmp' if colour else 'pgm'}"
            cv2.imwrite(str(path), on_belt(tile, frame_size, rng, **place))
            if mask.any():
                moved = on_belt(mask, frame_size, rng, belt_level=0, **place)
                cv2.imwrite(str(folder / f"masks/{kind}/{number}.png"), moved)
    return folder
