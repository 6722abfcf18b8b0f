"""Joins a line camera's frames end to end, and finds each tile among the lines by the belt's position.

The camera counts lines and we count edges, and the two may slip. So no line is ever dropped or repeated to
make them agree: each frame's time ties its first line to the belt anew.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from edge.camera.frame import CameraError, Frame
from edge.config import Config
from edge.line.belt import EncoderBelt
from edge.station.optics import Optics
from edge.station.pairing import Observation, ScanPairing
from edge.station.stitch import DROPPED, Stitcher
from edge.terms.units import MS, S

MOST_SLIP = 0.02
"""The share of a tile's length by which the lines may be more or fewer than the belt's travel makes."""
TIMING_NS = 2 * MS
"""How far a frame's time may be off."""
FRAMES_HELD = 64
OVERDUE_FRAMES = 2

SLIPPED = "the camera's lines and the belt's travel disagree"


class LineStitcher(Stitcher):
    def __init__(self, optics: Optics, keep_mm: float, slack_mm: float) -> None:
        """`slack_mm` is how far two of the positions that it is given may be off, together."""
        super().__init__(optics, keep_mm)
        assert optics.camera.mm_per_line
        self._mm_per_line, self._slack_mm = optics.camera.mm_per_line, slack_mm
        self._ties: deque[tuple[float, int]] = deque()
        """The belt's position at each frame's first line, and that line's row."""

    def add(self, frame: Frame, position_mm: float) -> None:
        """Takes the next frame, with the belt's position at its first line."""
        ties, start = self._ties, self._end
        if ties:
            position_mm = max(position_mm, ties[-1][0])
            if frame.after_gap:
                start = max(start + 1, self._row(position_mm))
                self._flaws.append((self._end, start, DROPPED))
        self._store(self._optics.correction.apply(frame.pixels), start)
        self._advance(start + len(frame.pixels))
        self._held = frame.pixels, position_mm
        ties.append((position_mm, start))
        while ties[0][1] < self._end - len(self._ring) - self._height:
            ties.popleft()

    def ready(self, trail_mm: float) -> bool:
        return self._held is not None and self._held[1] >= trail_mm and super().ready(trail_mm)

    def picture(self, lead_mm: float, trail_mm: float) -> tuple[np.ndarray, str]:
        picture, problem = super().picture(lead_mm, trail_mm)
        if problem:
            return picture, problem
        # From the tie before the tile to the one after, so that lines lost and lines gained cannot cancel.
        places_mm, rows = np.array(self._ties).T
        first, last = np.searchsorted(places_mm, (lead_mm, trail_mm))
        ahead_mm = (rows * self._mm_per_line - places_mm)[max(0, first - 1) : last + 1]
        return picture, SLIPPED if np.ptp(ahead_mm) > MOST_SLIP * (
            trail_mm - lead_mm
        ) + self._slack_mm else ""

    def _row(self, position_mm: float) -> int:
        """Counted on from the last tie before that place."""
        if not self._ties:
            return 0
        tie_mm, row = next((tie for tie in reversed(self._ties) if tie[0] <= position_mm), self._ties[0])
        return row + round((position_mm - tie_mm) / self._mm_per_line)


class LinePairing(ScanPairing):
    def __init__(
        self, config: Config, optics: Optics, expect: Callable[[int], None], clock: Callable[[], int]
    ) -> None:
        super().__init__(config, optics, expect, clock)
        belt, camera = config.belt, config.camera
        assert camera.mm_per_line
        self._frame_mm = camera.strip_rows * camera.mm_per_line
        self._edge_mm = config.encoder.mm_per_edge if config.encoder else 0.0
        slack_mm = self._edge_mm + belt.speed_mm_s * TIMING_NS / S
        self._stitcher = LineStitcher(optics, belt.longest_tile_mm + self._tile_mm / 2, slack_mm)
        self._heard_mm: float | None = None
        self._owed_ns: int | None = None

    def _add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        frames, belt, held = list(frames), self._belt, self._held
        self._check_silence(bool(frames))
        held.extend(frames)
        yield from self._pair()
        # A frame waits for the edge after its first line, so that its position is interpolated and not guessed.
        while held and not (isinstance(belt, EncoderBelt) and held[0].start_ns > belt.edge_ns):
            frame = held.popleft()
            position_mm = belt.position(frame.start_ns)
            self._stitcher.add(frame, position_mm)
            yield from self._glance(frame, position_mm + self._frame_mm / 2 - self._camera_mm)
            yield from self._pair()
        while len(held) > FRAMES_HELD:
            held.popleft()
            held[0] = held[0]._replace(after_gap=True)

    def _check_silence(self, heard: bool) -> None:
        """The camera is rightly silent while the belt stands, so only here does a stall show."""
        belt, now_ns = self._belt, self._clock()
        if not (isinstance(belt, EncoderBelt) and belt.speed_mm_s):
            return
        if heard or self._heard_mm is None:
            self._heard_mm, self._owed_ns = belt.edge_mm, None
        elif belt.edge_mm - self._heard_mm > OVERDUE_FRAMES * self._frame_mm + self._edge_mm:
            self._owed_ns = self._owed_ns or now_ns
            if now_ns - self._owed_ns > self._config.camera.timeout_s * S:
                raise CameraError(
                    "The belt has moved and the camera has sent no lines. Check its cable, the encoder's wiring "
                    "to it, and trigger_source."
                )
