"""A tile as it was found in a frame, or why none was."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import cv2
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

    def boxes_in_picture(self, shapes: Sequence[np.ndarray]) -> list[tuple[int, int, int, int]]:
        """Left, top, right and bottom in the picture that was given, around each one's x and y on the tile."""
        points = np.concatenate(shapes)
        if self.outline:
            points = np.rint(places_of(self.outline, points)).astype(int).clip(0)
        if self.lens_places is not None:
            x, y = np.minimum(points, np.subtract(self.lens_places.shape[1::-1], 1)).T
            points = np.rint(self.lens_places[y, x]).clip(0)
        points, ends = np.ascontiguousarray(points, np.int32), accumulate(map(len, shapes), initial=0)
        boxes = (cv2.boundingRect(points[start:end]) for start, end in pairwise(ends))
        return [(x, y, x + width, y + height) for x, y, width, height in boxes]
