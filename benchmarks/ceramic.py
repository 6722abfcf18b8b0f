"""Real ceramic tiles, all of them damaged: which of their marked defects a model's places touch."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peer import SHARED
from benchmarks.trials import Split, Trial
from training.data.dataset import read_dataset

SIDE, TURNS = 1456, 4


def ceramic_splits(folder: Path) -> list[Split]:
    """The photos at `SIDE` pixels. Every fourth, by name, is held out in turn."""
    shutil.copytree(SHARED / "data/ceramic-yolo", folder, copy_function=shutil.copyfile)
    for photo in folder.rglob("*.jpg"):
        pixels = cv2.imread(str(photo))
        scale = SIDE / max(pixels.shape)
        smaller = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(photo), smaller, [cv2.IMWRITE_JPEG_QUALITY, 97])
    photos = read_dataset(folder)
    turns = np.argsort(np.argsort([Path(name).name for name in photos.names])) % TURNS
    return [
        Split(
            f"ceramic {turn}",
            photos.take(np.flatnonzero(turns != turn)),
            photos.take(np.flatnonzero(turns == turn)),
        )
        for turn in range(TURNS)
    ]


def count_places(trials: Sequence[Trial]) -> tuple[float, float]:
    """The share of marked defects that the box of a verdict's defect touches, and the boxes a tile that touch none."""
    found, false = [], []
    for trial in trials:
        for source, verdict in zip(trial.split.test.sources, trial.verdicts, strict=True):
            shape = cv2.imread(source.file, cv2.IMREAD_GRAYSCALE).shape
            touches = np.zeros((len(source.marks), len(verdict.defects)), bool)
            for number, mark in enumerate(source.marks):
                outline = (np.array(mark.outline) * shape[::-1]).astype(np.int32)
                marked = cv2.fillPoly(np.zeros(shape, np.uint8), [outline], 1)
                boxes = (defect.box for defect in verdict.defects)
                touches[number] = [marked[top:bottom, left:right].any() for left, top, right, bottom in boxes]
            found += touches.any(axis=1).tolist()
            false.append((~touches.any(axis=0)).sum())
    return float(np.mean(found)), float(np.mean(false))
