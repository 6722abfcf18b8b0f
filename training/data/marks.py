"""Where the user says that a picture's defects are, and where that is on its straightened tile."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.features import kernels
from edge.files.pictures import read_stored
from edge.terms.errors import TilegateError
from edge.vision.healing import regions
from edge.vision.located import Located
from edge.vision.straighten import straighten

UNSURE, DEFECT = 1, 2
"""A picture of marks holds 0 where the tile is good, and `DEFECT` plus the number of its kind on a defect."""
_BOXED = 128
LIT = 0.25
"""A mask's pixel is on the defect from this share of its brightest, which leaves out a JPEG's ringing."""
SHAPE_SLACK = 0.02


class Mark(NamedTuple):
    kind: str = ""
    """Empty for the label of its picture."""
    mask: str = ""
    """A picture that is lit on the defects."""
    outline: tuple[tuple[float, float], ...] = ()
    """x and y, as shares of the picture's width and height."""

    @property
    def is_box(self) -> bool:
        return bool(self.outline) and all(len(set(axis)) <= 2 for axis in zip(*self.outline, strict=True))


def box_outline(left: float, top: float, right: float, bottom: float) -> tuple[tuple[float, float], ...]:
    return (left, top), (right, top), (right, bottom), (left, bottom)


def marks_on(
    marks: Sequence[Mark], shape: tuple[int, ...], located: Located, kinds: Mapping[str, int] | None = None
) -> np.ndarray:
    """uint8, at the tile's size, for a picture of that `shape`. Of a box, only what stands out is sure."""
    drawn = np.zeros(shape[:2], np.uint8)
    for mark in sorted(marks, key=lambda mark: not mark.is_box):
        code = DEFECT + (kinds or {}).get(mark.kind, 0) + _BOXED * mark.is_box
        if mark.mask:
            drawn[_fitted_mask(mark.mask, shape)] = code
        else:
            cv2.fillPoly(drawn, [(np.array(mark.outline) * shape[1::-1]).astype(np.int32)], code)
    if located.outline:
        drawn = straighten(drawn, located.outline).copy()
    if any(mark.is_box for mark in marks):
        for box, inside in regions(drawn >= _BOXED):
            stands_out = _stands_out(kernels.grey(np.ascontiguousarray(located.tile[box])), inside)
            drawn[box][inside] = np.where(stands_out, drawn[box] - _BOXED, UNSURE)[inside]
    return drawn


def _stands_out(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    rim = np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]
    off = np.abs(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5) - np.median(rim))
    return off >= np.quantile(off[inside], 0.995) / 2


def read_mask(file: str) -> np.ndarray:
    mask = read_stored(Path(file))
    mask = mask if mask.ndim == 2 else mask.max(axis=2)
    # A mask that numbers its defects 1, 2, 3 is all but black.
    return mask > (LIT * mask.max() if mask.max() >= 128 else 0)


def _fitted_mask(file: str, shape: tuple[int, ...]) -> np.ndarray:
    mask = read_mask(file)
    if abs(np.log(mask.shape[0] * shape[1] / mask.shape[1] / shape[0])) > SHAPE_SLACK:
        raise TilegateError(
            f"The mask {file} is {mask.shape[1]}x{mask.shape[0]}, and its picture is {shape[1]}x{shape[0]}. "
            "Save the mask at its picture's size, and turned the same way."
        )
    return cv2.resize(mask.view(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
