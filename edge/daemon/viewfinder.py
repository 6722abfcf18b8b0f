"""Leaves the camera's newest picture in the runtime folder, but only while somebody is looking."""

import contextlib
import time
from pathlib import Path

import numpy as np

FILE_NAME = "picture.npy"
WANTED_S = 5.0
EVERY_S = 0.25


def latest_picture(runtime_folder: Path) -> tuple[Path, float]:
    """Its file, and when that was written. That is 0 if there is none."""
    path = runtime_folder / FILE_NAME
    try:
        return path, path.stat().st_mtime
    except FileNotFoundError:
        return path, 0.0


class Viewfinder:
    def __init__(self, runtime_folder: Path) -> None:
        self._path = runtime_folder / FILE_NAME
        self._next_s = self._until_s = 0.0

    def want(self) -> None:
        self._until_s = time.monotonic() + WANTED_S

    def offer(self, pixels: np.ndarray) -> None:
        """It costs one copy, since the folder is in memory on a Pi."""
        if self._next_s <= (now_s := time.monotonic()) < self._until_s and pixels.size:
            self._next_s = now_s + EVERY_S
            draft = self._path.with_name(f".{FILE_NAME}")
            with contextlib.suppress(OSError):
                np.save(draft, np.ascontiguousarray(pixels))
                draft.replace(self._path)
