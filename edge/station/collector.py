"""Saves the tiles that the line sees into a training folder."""

from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from edge.camera.record import CameraRecord, check_folder, write_record
from edge.files.writing import write_atomically
from edge.station.optics import FileOptics
from edge.terms.errors import TilegateError
from edge.vision.located import Located

REMEDY = "Restore those settings, or capture into a new folder."


class Collector:
    """Writes FOLDER/LABEL/TIME.png for each tile, and FOLDER/camera.json with the first."""

    def __init__(self, folder: Path, label: str, record: CameraRecord, remedy: str = REMEDY) -> None:
        """`remedy` is for a folder whose pictures were taken otherwise."""
        if not label.strip() or label.startswith(".") or Path(label).name != label:
            raise TilegateError(f"{label!r} cannot be a folder's name. Choose a label such as good or crack.")
        self.pictures = folder / label
        self._folder, self._remedy = folder, remedy
        self.use(record)

    def use(self, record: CameraRecord) -> None:
        """Call it again once the camera is open, and its make known."""
        check_folder(self._folder, record, self._remedy)
        self._record = record

    def __call__(self, located: Located) -> str:
        """Saves the very pixels that a model would be given. Returns why it did not, or ""."""
        if located.problem:
            return located.problem
        picture = for_training(located.tile)
        if picture is None:
            return "training would take the tile's plain border for belt"
        self.pictures.mkdir(parents=True, exist_ok=True)
        write_record(self._folder, self._record)
        path = self.pictures / f"{datetime.now():%Y%m%d-%H%M%S-%f}.png"
        write_atomically(path, cv2.imencode(".png", picture)[1].tobytes())
        return ""


def for_training(tile: np.ndarray) -> np.ndarray | None:
    """A picture in which training finds exactly this tile: as a rule, the tile itself.

    A tile with a panel inside a plain border looks like a smaller tile on a belt, so it is given a belt.
    """
    see = FileOptics().see
    if (located := see(tile)).tile is tile and not located.problem:
        return tile
    untrimmed = cv2.copyMakeBorder(tile, *[1] * 4, cv2.BORDER_REPLICATE)
    for level in (0, 255):
        picture = cv2.copyMakeBorder(
            untrimmed, *[max(tile.shape) // 8] * 4, cv2.BORDER_CONSTANT, value=[level] * 3
        )
        if np.array_equal(see(picture).tile, tile):
            return picture
    return None
