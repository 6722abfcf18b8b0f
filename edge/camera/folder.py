"""A folder of pictures in place of a camera: one picture for each tile that the photo-eye reports."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import numpy as np

from edge.camera.frame import Frame
from edge.config.camera import CameraSettings
from edge.files.pictures import find_pictures, read_picture
from edge.terms.errors import TilegateError

MOST_CACHED_BYTES = 24_000_000

_log = logging.getLogger(__name__)


def replay(folder: Path, prepare: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray | None]:
    """The folder's pictures in order, round and round. A file that cannot be read gives None."""
    paths = find_pictures(folder)
    if not paths:
        raise TilegateError(f"There are no pictures in {folder}. Correct `folder` in [camera].")
    cache: dict[Path, np.ndarray] = {}
    room = MOST_CACHED_BYTES

    def load(path: Path) -> np.ndarray | None:
        nonlocal room
        if path in cache:
            return cache[path]
        try:
            pixels = prepare(read_picture(path))
        except (TilegateError, OSError) as error:
            _log.warning("%s", error)
            return None
        if pixels.nbytes <= room:
            cache[path], room = pixels, room - pixels.nbytes
        return pixels

    return map(load, cycle(paths))


class FolderCamera:
    """Gives each file's own pixels, whatever its size, so that verdicts are those of `classify`."""

    identity = None

    def __init__(self, settings: CameraSettings) -> None:
        self._pictures = replay(Path(settings.folder), lambda pixels: pixels)
        self._half_exposure_ns = settings.exposure_us * 500
        self._due_ns: deque[int] = deque()

    def expect(self, at_ns: int) -> None:
        self._due_ns.append(at_ns)

    def read(self, timeout_s: float) -> list[Frame]:
        if self._due_ns:
            timeout_s = min(timeout_s, (self._due_ns[0] - time.monotonic_ns()) / 1e9)
        time.sleep(max(0, timeout_s))
        frames = []
        now_ns = time.monotonic_ns()
        while self._due_ns and self._due_ns[0] <= now_ns:
            at_ns, pixels = self._due_ns.popleft(), next(self._pictures)
            if pixels is not None:
                frames.append(Frame(pixels, at_ns - self._half_exposure_ns, at_ns + self._half_exposure_ns))
        return frames

    def close(self) -> None:
        self._due_ns.clear()
