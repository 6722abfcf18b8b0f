"""A folder of pictures laid on a moving belt, in place of a line-scan or free-running camera."""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from edge.camera.folder import replay
from edge.camera.frame import Frame
from edge.camera.inbox import BATCH_NS
from edge.config.camera import CameraSettings
from edge.terms.errors import TilegateError

BELT_LEVEL = 0
MOST_SHARE_OF_VIEW = 0.85
"""A larger tile is shrunk to this, so that belt shows around it."""
MOST_BEHIND_NS = 500_000_000
"""Frames older than this are lost, as they would be from a camera."""

_QUARTER_TURNS = {"down": 0, "right": 1, "up": 2, "left": 3}


class MovingFolderCamera:
    """Line-scan lays a tile wherever one is expected. Free-running lays one after another."""

    identity = None

    def __init__(
        self, settings: CameraSettings, belt_px_per_s: float, cut_out: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`cut_out` gives the tile in a picture, without any belt around it."""
        if belt_px_per_s <= 0:
            raise TilegateError(f"Replaying a folder in {settings.mode.name} mode needs the belt's speed.")
        self._settings, self._cut_out = settings, cut_out
        self._px_per_ns = belt_px_per_s / 1e9
        # Frames are drawn with the tiles moving down, then turned.
        self._turns = _QUARTER_TURNS[settings.travel]
        self._across, self._along = settings.frame_size[:: -1 if self._turns % 2 else 1]
        self._empty = np.full((self._along, self._across, 3), BELT_LEVEL, np.uint8)
        self._empty = self._empty if settings.colour else self._empty[..., 0].copy()
        self._pictures = replay(Path(settings.folder), self._fit)
        self._tiles: deque[tuple[int, np.ndarray]] = deque()
        self._next_ns = time.monotonic_ns()
        self._free_px = self._position_px(self._next_ns) + self._along

    def expect(self, at_ns: int) -> None:
        if self._settings.mode.strips:
            self._lay(self._position_px(at_ns))

    def read(self, timeout_s: float) -> list[Frame]:
        due_ns = self._next_ns + (BATCH_NS if self._settings.mode.strips else 0)
        time.sleep(max(0, min(timeout_s, (due_ns - time.monotonic_ns()) / 1e9)))
        now_ns, period_ns = time.monotonic_ns(), self._settings.period_ns
        lost = max(0, now_ns - MOST_BEHIND_NS - self._next_ns) // period_ns
        times_ns = range(self._next_ns + lost * period_ns, now_ns + 1, period_ns)
        self._next_ns += (lost + len(times_ns)) * period_ns
        half_ns = self._settings.exposure_us * 500
        return [
            Frame(self._draw(at_ns), at_ns - half_ns, at_ns + half_ns, lost > 0 and at_ns == times_ns[0])
            for at_ns in times_ns
        ]

    def close(self) -> None:
        self._tiles.clear()

    def _position_px(self, at_ns: int) -> int:
        return round(at_ns * self._px_per_ns)

    def _fit(self, picture: np.ndarray) -> np.ndarray:
        tile = self._cut_out(picture)
        if self._settings.colour != (tile.ndim == 3):
            tile = cv2.cvtColor(tile, cv2.COLOR_GRAY2BGR if self._settings.colour else cv2.COLOR_BGR2GRAY)
        tile = np.rot90(tile, -self._turns).copy()
        fill = tile.shape[1] / self._across
        if not self._settings.mode.strips:
            fill = max(fill, len(tile) / self._along)
        scale = MOST_SHARE_OF_VIEW / fill
        return cv2.resize(tile, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else tile

    def _lay(self, lead_px: int) -> None:
        tile = next(self._pictures)
        if tile is not None:
            self._tiles.append((lead_px, tile))
        self._free_px = lead_px + (0 if tile is None else len(tile)) + self._along // 2

    def _draw(self, at_ns: int) -> np.ndarray:
        position_px = self._position_px(at_ns)
        while not self._settings.mode.needs_eye and self._free_px < position_px + self._along:
            self._lay(self._free_px)
        while self._tiles and self._tiles[0][0] + len(self._tiles[0][1]) < position_px - self._along:
            self._tiles.popleft()
        frame = self._empty.copy()
        for lead_px, tile in self._tiles:
            top = self._along // 2 + position_px - lead_px - len(tile)
            first, last = max(top, 0), min(top + len(tile), self._along)
            if first < last:
                left = (self._across - tile.shape[1]) // 2
                frame[first:last, left : left + tile.shape[1]] = tile[first - top : last - top]
        return np.ascontiguousarray(np.rot90(frame, self._turns)) if self._turns else frame
