"""Batches of crops to learn from: half with a defect, real, pasted or drawn, and half without."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.features import kernels, learnt
from edge.features.learnt import CELL, PATCH
from training.data.drawing import Generator
from training.data.marks import DEFECT
from training.maps.specimens import Point, Specimen

CROP, BATCH = 96, 24
GREY = 150
"""The `kernels.logs` of a pixel at the tile's mean."""
PASTED, DRAWN, HARD = 0.25, 0.06, 0.4
"""Shares: of real defects, of all defects, and of good crops."""
ZOOM, GAIN, OFFSET = 0.25, 0.25, 14
MOST_NOISE, MOST_BLUR = 5.0, 1.1
"""At full size. A line must bear a little of both."""
CANVAS = 128
"""Defects are drawn on, and pasted from, parts of this size."""
RIM = 16
"""A crop may reach so far into the mirrored margin, as far as a look does on average."""
LEAST_CHANGE = 5
MOST_POINTS = 256

Drawing = Callable[[np.ndarray, int], np.ndarray]


class Batch(NamedTuple):
    blocks: np.ndarray
    codes: np.ndarray
    """For each cell, the highest of its marks."""
    good: np.ndarray
    """The cells that are clear of all marks."""
    named: np.ndarray
    """The crops whose marks say their kind."""


class Scene(NamedTuple):
    """A picture to cut a crop from, around `at`."""

    picture: np.ndarray
    level: float
    marks: np.ndarray | None
    at: Sequence[int]
    named: bool = False
    overhang: int = 0
    """How far past the picture a crop may reach: only a tile's own rim is mirrored on the device."""


def scene_at(specimen: Specimen, point: Point) -> Scene:
    window, *at = point
    marks = None if specimen.marks is None else specimen.marks[window]
    return Scene(specimen.windows[window], specimen.level, marks, at, True, 0 if specimen.close else RIM)


class Defects(NamedTuple):
    """Those of one tile."""

    specimen: Specimen
    points: np.ndarray
    real: bool = True
    """False for a guess, which is not pasted."""

    @classmethod
    def marked_on(cls, specimen: Specimen) -> "Defects":
        assert specimen.marks is not None
        points = []
        for window, marks in enumerate(specimen.marks):
            # As many points on each defect, so that a large one does not crowd out the small.
            count, regions = cv2.connectedComponents((marks >= DEFECT).view(np.uint8))
            where = np.argwhere(regions)
            numbers = regions[tuple(where.T)]
            sizes = np.bincount(numbers, minlength=count)
            shares = np.cumsum(np.minimum(sizes, 16)[numbers] / sizes[numbers])
            if len(where):
                chosen = where[
                    np.searchsorted(shares, np.linspace(0, shares[-1], MOST_POINTS, endpoint=False))
                ]
                points.append(np.c_[np.full(MOST_POINTS, window), chosen])
        return cls(specimen, np.concatenate(points))

    @classmethod
    def guessed_at(cls, specimen: Specimen, point: Point) -> "Defects":
        window, y, x = point
        marks = cv2.circle(
            np.zeros(specimen.windows.shape[1:3], np.uint8), (x, y), 5, DEFECT + (specimen.kind or 0), -1
        )
        alone = specimen._replace(windows=specimen.windows[window, None], marks=marks[None])
        return cls(alone, np.array([(0, y, x)]), real=False)


class Crops:
    def __init__(self, grounds: Sequence[Specimen], halvings: int, rng: Generator) -> None:
        """`grounds` are good, but for their marks."""
        self._grounds, self._shrink, self._rng = grounds, 2**halvings, rng
        self._side = PATCH if grounds[0].close else CROP
        self.defects: list[Defects] = []
        self.hard: list[Scene] = []
        """Good places that fool the map."""
        self._drawn: list[tuple[Scene, np.ndarray]] = []

    def draw(self, count: int, drawings: Sequence[Drawing]) -> None:
        for number in range(count):
            picture, level, marks, *_ = self._canvas(self._anywhere())
            drawn = drawings[number % len(drawings)](picture, int(self._rng.integers(1, 2**30)))
            change = kernels.grey(cv2.absdiff(kernels.logs(drawn, level), kernels.logs(picture, level)))
            changed = (cv2.blur(change, (3, 3)) > LEAST_CHANGE).view(np.uint8) * DEFECT
            if len(points := np.argwhere(changed)):
                marks = changed if marks is None else np.maximum(marks, changed)
                self._drawn.append((Scene(drawn, level, marks, ()), points[:: len(points) // 32 + 1].copy()))

    def batch(self) -> Batch:
        scenes = [self._good() if number % 2 else self._bad() for number in range(BATCH)]
        blocks, codes = zip(*map(self._crop, scenes), strict=True)
        good = np.array([cv2.dilate(each, None) == 0 for each in codes])
        return Batch(
            np.array(blocks), np.array(codes, np.int32), good, np.array([scene.named for scene in scenes])
        )

    def _below(self, count: int) -> int:
        return int(self._rng.random() * count)

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share

    def _anywhere(self) -> Scene:
        ground = self._grounds[self._below(len(self._grounds))]
        count, height, width = ground.windows.shape[:3]
        return scene_at(ground, (self._below(count), self._below(height), self._below(width)))

    def _good(self) -> Scene:
        return (
            self.hard[self._below(len(self.hard))] if self.hard and self._chance(HARD) else self._anywhere()
        )

    def _bad(self) -> Scene:
        if self._drawn and (not self.defects or self._chance(DRAWN)):
            scene, points = self._drawn[self._below(len(self._drawn))]
            return scene._replace(at=points[self._below(len(points))])
        if not self.defects:
            return self._anywhere()  # On black tiles no drawing shows.
        specimen, points, real = self.defects[self._below(len(self.defects))]
        scene = scene_at(specimen, points[self._below(len(points))].tolist())
        return self._pasted(scene, self._anywhere()) if real and self._chance(PASTED) else scene

    def _canvas(self, scene: Scene) -> Scene:
        """The part around `at`, within the picture."""
        top, left = (
            min(max(at - CANVAS // 2, 0), max(side - CANVAS, 0))
            for at, side in zip(scene.at, scene.picture.shape, strict=False)
        )
        part = np.s_[top : top + CANVAS, left : left + CANVAS]
        marks = None if scene.marks is None else scene.marks[part]
        return Scene(
            np.ascontiguousarray(scene.picture[part]),
            scene.level,
            marks,
            (scene.at[0] - top, scene.at[1] - left),
            scene.named,
        )

    def _pasted(self, defect: Scene, ground: Scene) -> Scene:
        """The defect with its own contrast, on another tile. One at the rim stays at that rim."""
        sides = zip(defect.at, defect.picture.shape, ground.at, ground.picture.shape, strict=False)
        at = [0 if at < RIM else far if at > end - RIM else anywhere for at, end, anywhere, far in sides]
        source, target = self._canvas(defect), self._canvas(ground._replace(at=at))
        assert source.marks is not None
        if (
            source.picture.shape != target.picture.shape
            or np.count_nonzero(source.marks) > 0.6 * source.marks.size
        ):
            return defect
        around = (source.marks == 0).view(np.uint8)
        gains = np.add(cv2.mean(target.picture, around), 1) / np.add(cv2.mean(source.picture, around), 1)
        weight = cv2.GaussianBlur(
            cv2.dilate(1 - around, None).astype(np.float32), (7, 7), 1.2
        ) * self._rng.uniform(0.6, 1)
        picture = cv2.blendLinear(
            cv2.multiply(source.picture, tuple(gains)), target.picture, weight, 1 - weight
        )
        marks = source.marks if target.marks is None else np.maximum(source.marks, target.marks)
        return source._replace(picture=picture, level=target.level, marks=marks)

    def _crop(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        side, cells = self._side, self._side // CELL
        zoom_y, zoom_x, shift_y, shift_x, gain, offset = self._rng.uniform(-1, 1, 6).tolist()
        # Half keep their size, since resizing smooths the finest texture.
        height, width = (
            (int(side * np.exp(zoom * ZOOM)) for zoom in (zoom_y, zoom_x))
            if self._chance(0.5)
            else (side, side)
        )
        top = _start(
            scene.at[0] - (0.5 + 0.38 * shift_y) * height, height, scene.picture.shape[0], scene.overhang
        )
        left = _start(
            scene.at[1] - (0.5 + 0.38 * shift_x) * width, width, scene.picture.shape[1], scene.overhang
        )
        crop = self._disturbed(
            cv2.resize(learnt.window(scene.picture, top, left, height, width), (side, side))
        )
        table = (
            (kernels.logs(_LEVELS, scene.level) - float(GREY)) * np.exp(gain * GAIN)
            + GREY
            + 0.5
            + offset * OFFSET
        )
        crop = cv2.LUT(crop, table.clip(0, 255).astype(np.uint8))
        codes = np.zeros((cells, cells), np.uint8)
        if scene.marks is not None:
            marks = learnt.window(scene.marks, top, left, height, width)
            highest = cv2.dilate(
                marks, np.ones((-(-height // cells), -(-width // cells)), np.uint8), anchor=(0, 0)
            )
            codes = cv2.resize(highest, (cells, cells), interpolation=cv2.INTER_NEAREST)
        if (flip := self._below(4)) < 3:
            crop, codes = cv2.flip(crop, flip - 1), cv2.flip(codes, flip - 1)
        return learnt.blocks(crop), codes

    def _disturbed(self, crop: np.ndarray) -> np.ndarray:
        if self._chance(0.15):
            crop = cv2.GaussianBlur(crop, (5, 5), max(0.3, self._rng.uniform(0.4, MOST_BLUR) / self._shrink))
        if self._chance(0.3):
            noise = _noise()[self._below(2**18) :][: crop.size].reshape(crop.shape)
            crop = cv2.addWeighted(
                crop, 1, noise, self._rng.uniform(0, MOST_NOISE) / self._shrink, 0, dtype=cv2.CV_8U
            )
        return crop


_LEVELS = np.arange(256, dtype=np.uint8)[None]


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(2**19, np.float32)


def _start(wanted: float, length: int, side: int, overhang: int) -> int:
    first, last = sorted((-overhang, side - length + overhang))
    return int(min(max(wanted, first), last))
