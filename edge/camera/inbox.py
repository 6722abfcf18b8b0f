"""Carries frames from the camera's thread to the reader, and notices when they stop."""

import threading
import time
from collections import deque

from edge.camera.frame import CameraError, Frame
from edge.config.camera import CameraSettings

MOST_WAITING_BYTES = 48_000_000
MOST_WAITING_LINE_BYTES = 128_000_000
"""A line camera's next tile arrives while a far larger one is judged, and no frame of it can be spared."""
BATCH_NS = 20_000_000
"""Waking the reader for every strip would cost more than stitching it."""


class Inbox:
    def __init__(self, settings: CameraSettings) -> None:
        width, height = settings.frame_size
        most_bytes = MOST_WAITING_LINE_BYTES if settings.line_camera else MOST_WAITING_BYTES
        self._room = max(2, most_bytes // (width * height * (3 if settings.colour else 1)))
        self._batch = max(1, BATCH_NS // settings.period_ns) if settings.mode.strips else 1
        self._triggered = settings.mode.triggered
        self._periodic = not (self._triggered or settings.line_camera)
        self._may_idle = self._triggered or settings.belt_clocked
        self._period_ns = settings.period_ns
        self._patience_ns = round(settings.timeout_s * 1e9) + settings.period_ns
        self._changed = threading.Condition()
        self._frames: deque[Frame] = deque()
        self._owed_ns: deque[int] = deque()
        self._failure = ""
        self._last_end_ns: int | None = None
        self._heard_ns = time.monotonic_ns()

    def put(self, frame: Frame) -> None:
        with self._changed:
            # A frame that the sensor skipped shows only as a long step in time.
            last_ns = self._last_end_ns
            if self._periodic and last_ns is not None and frame.end_ns - last_ns > 1.5 * self._period_ns:
                frame = frame._replace(after_gap=True)
            self._last_end_ns, self._heard_ns = frame.end_ns, time.monotonic_ns()
            self._frames.append(frame)
            if len(self._frames) > self._room:
                self._frames.popleft()
                self._frames[0] = self._frames[0]._replace(after_gap=True)
            if len(self._frames) >= self._batch:
                self._changed.notify()

    def fail(self, cause: str) -> None:
        with self._changed:
            self._failure = self._failure or cause
            self._changed.notify()

    def expect(self, at_ns: int) -> None:
        if self._triggered:
            self._owed_ns.append(at_ns)

    def wait(self, timeout_s: float) -> bool:
        """Whether any frame is waiting."""
        with self._changed:
            self._changed.wait_for(lambda: self._failure or len(self._frames) >= self._batch, timeout_s)
            if self._failure:
                raise CameraError(self._failure)
            return bool(self._frames)

    def read(self, timeout_s: float) -> list[Frame]:
        if not self.wait(min(timeout_s, self._patience_ns / 1e9)):
            self._check_overdue()
        with self._changed:
            frames = list(self._frames)
            self._frames.clear()
        self._check_owed()
        return frames

    def _check_overdue(self) -> None:
        if not self._may_idle and time.monotonic_ns() - self._heard_ns >= self._patience_ns:
            raise CameraError("The camera has stopped sending frames. Check its cable and the power supply.")

    def _check_owed(self) -> None:
        """A triggered camera that is silent may only be idle, so it is overdue only after a tile."""
        while self._owed_ns and time.monotonic_ns() - self._owed_ns[0] > self._patience_ns:
            earliest_ns = self._owed_ns.popleft() - self._patience_ns // 2
            if self._last_end_ns is None or self._last_end_ns < earliest_ns:
                raise CameraError("A tile passed and the camera sent no frame. Check the trigger's wiring.")
