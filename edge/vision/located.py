"""A tile as it was found in a frame, or why none was."""

from typing import NamedTuple

import numpy as np

from edge.terms.defects import Size
from edge.terms.verdict import RejectKind
from edge.vision.outline import Outline
from edge.vision.straighten import places_of


class Located(NamedTuple):
    tile: np.ndarray
    """The straightened tile. It is the whole picture if that is cropped, or if no tile could be cut out."""
    problem: str = ""
    """Why the tile must not pass, in plain words. Empty if there is one whole tile."""
    corners: np.ndarray | None = None
    """(4, 2): x and y in the picture, clockwise from the top left. None if `tile` is the whole picture."""
    size: Size | None = None
    kind: RejectKind = "no-whole-tile"
    """Of the `problem`."""
    outline: Outline | None = None
    """By which `straighten` cut the tile out."""
    mm_per_px: float | None = None
    lens_places: np.ndarray | None = None
    """(rows, columns, 2): where each pixel was in the frame, if its distortion was undone."""

    def in_picture(self, box: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
        """From left, top, right and bottom on the tile to the same in the picture that was given."""
        if self.outline is None and self.lens_places is None:
            return box
        columns, rows = np.array([box[0], box[2] - 1]), np.array([box[1], box[3] - 1])
        points = (
            places_of(self.outline, columns, rows) if self.outline else np.dstack(np.meshgrid(columns, rows))
        )
        points = np.rint(points.reshape(-1, 2)).astype(int).clip(0)
        if self.lens_places is not None:
            x, y = np.minimum(points, np.subtract(self.lens_places.shape[1::-1], 1)).T
            points = np.rint(self.lens_places[y, x]).astype(int).clip(0)
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return left, top, right + 1, bottom + 1
