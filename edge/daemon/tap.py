"""Hands each tile's picture to whoever collects them, through the runtime folder, while the line sorts on."""

import contextlib
import shutil
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from edge.camera.record import CameraRecord
from edge.daemon.control import WantTiles, ask
from edge.terms.errors import TilegateError
from edge.vision.located import Located

FOLDER = "tiles"
WANTED_S = 3.0
ASK_S, LOOK_S = 0.5, 0.02
MOST_BYTES, MOST_FILES = 48_000_000, 64
"""The folder is in memory on a Pi. A collector that falls further behind misses tiles."""


class Tapped(msgspec.Struct):
    recipe: str
    camera: CameraRecord
    problem: str
    shape: tuple[int, ...]
    pixels: memoryview

    @property
    def located(self) -> Located:
        return Located(np.frombuffer(self.pixels, np.uint8).reshape(self.shape), self.problem)


class TileTap:
    """The vision process's end. It costs nothing unless somebody is collecting, and then a copy."""

    def __init__(self, runtime_folder: Path) -> None:
        self._folder = runtime_folder / FOLDER
        self._files: deque[Path] = deque()
        self._until_s = 0.0
        self.close()

    def want(self) -> None:
        self._until_s = time.monotonic() + WANTED_S

    def offer(self, located: Located, recipe: str, camera: CameraRecord) -> None:
        tile = np.ascontiguousarray(located.tile[:1, :1] if located.problem else located.tile)
        while len(self._files) >= min(MOST_FILES, max(2, MOST_BYTES // max(1, tile.nbytes))):
            self._files.popleft().unlink(missing_ok=True)
        draft, path = self._folder / ".draft", self._folder / str(time.monotonic_ns())
        with contextlib.suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            draft.write_bytes(
                msgspec.msgpack.encode(Tapped(recipe, camera, located.problem, tile.shape, tile.data))
            )
            self._files.append(draft.replace(path))

    @property
    def wanted(self) -> bool:
        return time.monotonic() < self._until_s

    def tend(self) -> None:
        if self._files and not self.wanted:
            self.close()

    def close(self) -> None:
        self._files.clear()
        shutil.rmtree(self._folder, ignore_errors=True)


def tapped_tiles(runtime_folder: Path, recipe: str) -> Iterator[Tapped | None]:
    """Each tile that the running daemon sees from now on, and None for each moment without one."""
    last_ns, asked_s = time.monotonic_ns(), -ASK_S
    while True:
        if time.monotonic() >= asked_s + ASK_S:
            asked_s = time.monotonic()
            _check_recipe(ask(runtime_folder, WantTiles()).recipe or recipe, recipe)
        stamps_ns = (int(path.name) for path in (runtime_folder / FOLDER).glob("[0-9]*"))
        if not (next_ns := min((at_ns for at_ns in stamps_ns if at_ns > last_ns), default=0)):
            time.sleep(LOOK_S)
            yield None
            continue
        last_ns = next_ns
        with contextlib.suppress(FileNotFoundError):
            content = (runtime_folder / FOLDER / str(next_ns)).read_bytes()
            tile = msgspec.msgpack.decode(content, type=Tapped)
            _check_recipe(tile.recipe, recipe)
            yield tile


def _check_recipe(running: str, wanted: str) -> None:
    if running != wanted:
        raise TilegateError(
            f"The line has changed from `{wanted}` to `{running}`, so collecting has stopped. What was saved is kept."
        )
