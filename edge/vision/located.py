"""A tile as it was found in a frame, or why none was."""

from typing import NamedTuple

import numpy as np

from edge.terms.verdict import RejectKind
from edge.vision.outline import Outline


class Size(NamedTuple):
    width_mm: float
    length_mm: float
    squareness_mm: float
    """The difference between the diagonals."""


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
