"""Draws a verdict's defects on its picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.features.learnt import with_channels
from edge.terms.defects import LEFT_OUT, Defect

RED, GREY = (40, 40, 230), (130, 130, 130)


def with_boxes(
    picture: np.ndarray, defects: Sequence[Defect], scale: float = 1.0, named: bool = True
) -> np.ndarray:
    """A copy in colour. `scale` is the picture's against the one that was judged. A box keeps clear of its defect."""
    marked = with_channels(picture).copy()
    height, width = marked.shape[:2]
    line, size = 1 + max(height, width) // 700, max(0.38, max(height, width) / 2000)
    for defect in defects[::-1]:
        colour = GREY if defect.zone == LEFT_OUT else RED
        box = np.rint(np.multiply(defect.box, scale)) + np.array([-3, -3, 2, 2]) * line
        left, top, right, bottom = box.clip(0, [width - 1, height - 1] * 2).astype(int).tolist()
        cv2.rectangle(marked, (left, top), (right, bottom), colour, line)
        if named:
            words = defect.words.rpartition(", ")[0]
            (wide, high), below = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, size, line)
            x, y = (
                max(0, min(left, width - wide)),
                top - below if top > high + below else min(bottom + high + 2, height - below),
            )
            cv2.rectangle(marked, (x, y - high - 1), (x + wide, y + below), colour, -1)
            cv2.putText(
                marked, words, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), line, cv2.LINE_AA
            )
    return marked
