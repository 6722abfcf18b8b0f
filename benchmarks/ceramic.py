"""Real ceramic tiles, all of them damaged: which of their marked defects a model's places touch."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peer import SHARED
from benchmarks.trials import Split, Trial
from edge.model.model import Model
from edge.model.places import find_places
from training.data.dataset import Source, read_dataset
from training.data.extract import read_tile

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
    """The share of defects that a place touches, and the places a tile that touch none. The limit is the model's own."""
    found, false = [], []
    for trial in trials:
        model = Model(trial.bundle)
        for source in trial.split.test.sources:
            reading = read_tile(Source(source.file, framing=model.manifest.framing or None))
            boxes = [place.box for place in find_places(model, reading.located.tile)]
            touches = np.zeros((len(source.marks), len(boxes)), bool)
            for number, mark in enumerate(source.marks):
                marked = reading.marked([mark])
                touches[number] = [
                    marked[y : y + height, x : x + width].any() for x, y, width, height in boxes
                ]
            found += touches.any(axis=1).tolist()
            false.append((~touches.any(axis=0)).sum())
    return float(np.mean(found)), float(np.mean(false))
