"""Synthetic tiles on a belt, each with a hole and a scratch at known places."""

import cv2
import numpy as np

from edge.sim.tiles import draw_tile, on_belt

FRAME = (260, 240)


def good_frame(rng):
    return on_belt(draw_tile("good", rng, (200, 180)), FRAME, rng, turn_deg=rng.uniform(-5, 5))


def damaged_frame(rng):
    """The frame, the hole's centre and the scratch's two ends."""
    frame = good_frame(rng)
    hole = rng.integers((55, 55), (100, 185))
    start = rng.integers((150, 55), (170, 140))
    end = start + rng.integers((15, 25), (35, 45))
    cv2.circle(frame, hole.tolist(), 4, (60, 60, 70), -1, cv2.LINE_AA)
    cv2.line(frame, start.tolist(), end.tolist(), (110, 120, 130), 1, cv2.LINE_AA)
    return frame, hole, np.array([start, end])


def write_yolo(folder, count, seed):
    """Holes are boxed, and scratches outlined."""
    rng = np.random.default_rng(seed)
    (folder / "data.yaml").write_text("names: [hole, scratch]\n")
    for number in range(count):
        split = folder / ("train" if number % 3 else "valid")
        for part in ("images", "labels"):
            (split / part).mkdir(parents=True, exist_ok=True)
        frame, hole, ends = damaged_frame(rng)
        cv2.imwrite(str(split / f"images/{number}.png"), frame)
        box, outline = (
            np.array([hole, (14, 14)]),
            np.r_[ends + np.array([3, -2]), ends[::-1] + np.array([-3, 2])],
        )
        lines = [
            " ".join(map(str, [kind, *(points / FRAME).ravel()]))
            for kind, points in enumerate((box, outline))
        ]
        (split / f"labels/{number}.txt").write_text("\n".join(lines))
    return folder
