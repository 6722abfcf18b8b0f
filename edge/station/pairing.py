"""Gives each tile its picture, by where the belt was when a frame was exposed and never by order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from math import inf
from typing import NamedTuple

from edge.camera.frame import Frame
from edge.config import Config
from edge.line.belt import EncoderBelt, SteadyBelt, make_belt
from edge.station.finder import Finder
from edge.station.optics import Optics
from edge.station.stitch import Stitcher
from edge.terms.messages import Cleared, Emptied, Entered, Found, Moved, Paced, Sighted, ToVision, Watched
from edge.terms.units import MS, NEVER, S
from edge.vision.located import Located

OFF_CENTRE_TILES = 0.25
"""A frame fits a tile that is within this share of its length from the middle of the view."""
GLANCE_TILES = 1 / 8
GLANCE_REACH_TILES = 0.3
FRAMES_KEPT = 4
NOTICE_NS = 50 * MS
STRIPS_HELD = 96
GUESS_TILES, LEAST_GUESS_NS = 0.1, 12 * MS
"""How far a frame may be ahead of the encoder's news, which comes every 10 ms."""


class Shot(NamedTuple):
    lead_mm: float
    located: Located | None
    """None if no frame fits."""


Observation = Watched | Sighted | Found | Shot


class Pairing:
    """What the camera modes share: a copy of the belt, and the check on the photo-eye."""

    def __init__(
        self, config: Config, optics: Optics, expect: Callable[[int], None], clock: Callable[[], int]
    ) -> None:
        self._config, self._optics, self._expect, self._clock = config, optics, expect, clock
        self._belt = make_belt(config.belt, config.encoder, 0)
        self._told_ns = -NEVER
        """The belt's position is known up to this time."""
        self._unplaced: deque[Frame] = deque(maxlen=2 * FRAMES_KEPT)
        self._guess_ns = max(
            LEAST_GUESS_NS, GUESS_TILES * config.belt.tile_length_mm / config.belt.speed_mm_s * S
        )
        self._tile_mm, self._camera_mm = config.belt.tile_length_mm, config.belt.camera_mm
        self._first_gate_mm = config.first_gate_mm
        self._glanced_mm = -inf

    def hear(self, message: ToVision) -> None:
        if isinstance(message, Moved) and isinstance(self._belt, EncoderBelt):
            self._told_ns = message.until_ns
            for at_ns, position_mm in message.edges:
                self._belt.move(at_ns, position_mm)
        elif isinstance(message, Paced) and isinstance(self._belt, SteadyBelt):
            self._told_ns = NEVER
            self._belt.set_pace(message)

    @property
    def idle(self) -> bool:
        """No tile that it was told of is still to be pictured."""
        return True

    def take_over(self, before: "Pairing") -> None:
        """Carries on from the pairing of another product."""
        self._belt, self._told_ns = before._belt, before._told_ns

    def has_passed(self, lead_mm: float) -> bool:
        """Whether that tile's picture would have begun by now."""
        return self._belt.position(self._clock()) >= lead_mm + self._camera_mm

    def add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        """Call it often, even with no frames."""
        return self._add(frames) if self._told_ns > -NEVER else iter(())

    def _add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        raise NotImplementedError

    def _placed(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """A frame waits for a controller that is held up. By stale news, it would be taken for an earlier tile's."""
        for frame in chain([self._unplaced.popleft() for _ in range(len(self._unplaced))], frames):
            if frame.middle_ns <= self._told_ns + self._guess_ns:
                yield frame
            else:
                self._unplaced.append(frame)

    def _in_time(self, lead_mm: float) -> bool:
        """A tile that is past its gate is not worth the time: the next one may still be saved."""
        return self._belt.position(self._clock()) < lead_mm + self._first_gate_mm

    def _glance(self, frame: Frame, point_mm: float) -> Iterator[Observation]:
        """`point_mm` names the part of the belt that is in the middle of the frame."""
        if point_mm >= self._glanced_mm + GLANCE_TILES * self._tile_mm:
            self._glanced_mm = point_mm
            if self._optics.shows_tile(frame.pixels):
                yield Sighted(point_mm)
            reach_mm = GLANCE_REACH_TILES * self._tile_mm
            yield Watched(point_mm - reach_mm, point_mm + reach_mm)


class AreaPairing(Pairing):
    """One frame for each tile that the photo-eye reports, from a stream or from a trigger."""

    def __init__(
        self, config: Config, optics: Optics, expect: Callable[[int], None], clock: Callable[[], int]
    ) -> None:
        super().__init__(config, optics, expect, clock)
        self._streams = config.camera_streams
        self._frames: deque[tuple[float, Frame]] = deque(maxlen=FRAMES_KEPT)
        """Each after the `lead_mm` of a tile that would be centred in it."""
        self._coming: deque[float] = deque()
        self._waiting: deque[float] = deque()
        self._vouched_mm: float | None = None

    def hear(self, message: ToVision) -> None:
        super().hear(message)
        if isinstance(message, Entered):
            self._coming.append(message.lead_mm)
            self._waiting.append(message.lead_mm)
        elif isinstance(message, Emptied):
            self._coming.clear()
            self._waiting.clear()

    @property
    def idle(self) -> bool:
        return not self._waiting

    def _add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        now_ns = self._clock()
        while self._coming:
            notice_ns = self._belt.reaches(self._coming[0] + self._camera_mm, NOTICE_NS)
            if notice_ns > now_ns:
                break
            self._coming.popleft()
            self._expect(notice_ns + NOTICE_NS)
        if not self._streams:
            yield from self._trust_eye(self._belt.position(now_ns) + self._tile_mm / 2)
        yield from self._pair()
        for frame in self._placed(frames):
            centred_mm = self._belt.position(frame.middle_ns) - self._camera_mm
            self._frames.append((centred_mm, frame))
            if not self._config.camera.gives_files:
                yield from self._glance(frame, centred_mm + self._tile_mm / 2)
            yield from self._pair()
        while self._waiting and not self._in_time(self._waiting[0]):
            self._waiting.popleft()

    def _trust_eye(self, position_mm: float) -> Iterator[Watched]:
        """This camera sees only what the photo-eye shows it, so it cannot vouch for more."""
        if self._vouched_mm is None or position_mm >= self._vouched_mm + GLANCE_TILES * self._tile_mm:
            yield Watched(position_mm if self._vouched_mm is None else self._vouched_mm, position_mm)
            self._vouched_mm = position_mm

    def _pair(self) -> Iterator[Shot]:
        limit_mm = early_mm = OFF_CENTRE_TILES * self._tile_mm
        if self._streams:
            early_mm = min(early_mm, self._belt.speed_mm_s * self._config.camera.period_ns / S / 2)
        while self._waiting and self._frames and self._frames[-1][0] >= self._waiting[0] - early_mm:
            lead_mm = self._waiting.popleft()
            centred_mm, frame = min(self._frames, key=lambda entry: abs(entry[0] - lead_mm))
            while self._frames[0][1] is not frame:
                self._frames.popleft()  # It fits no later tile better, and may be 50 MB.
            if abs(centred_mm - lead_mm) > limit_mm:
                yield Shot(lead_mm, None)
            elif self._in_time(lead_mm):
                yield Shot(lead_mm, self._optics.see(frame.pixels))


class ScanPairing(Pairing):
    """Strips, stitched into the stretch of belt during which the photo-eye was blocked."""

    def __init__(
        self, config: Config, optics: Optics, expect: Callable[[int], None], clock: Callable[[], int]
    ) -> None:
        super().__init__(config, optics, expect, clock)
        # With the eye at the scan line, a tile's end is known only after it has been scanned.
        self._stitcher = Stitcher(optics, keep_mm=config.belt.longest_tile_mm + self._tile_mm / 2)
        self._held: deque[Frame] = deque()
        self._entered_mm: float | None = None
        self._waiting: deque[Cleared] = deque()
        self._step = -1
        self._gap = False
        assert optics.mm_per_px
        self._half_strip_mm = config.camera.strip_rows * optics.mm_per_px / 2

    def hear(self, message: ToVision) -> None:
        super().hear(message)
        if isinstance(message, Entered):
            self._entered_mm = message.lead_mm
            notice_ns = self._clock() + S
            self._expect(min(self._belt.reaches(message.lead_mm + self._camera_mm, S) + S, notice_ns + S))
        elif isinstance(message, Cleared) and message.lead_mm == self._entered_mm:
            self._waiting.append(message)
        elif isinstance(message, Emptied):
            self._waiting.clear()

    @property
    def idle(self) -> bool:
        return not self._waiting

    def _add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        yield from self._pair()
        for frame, position_mm in self._place(frames):
            self._stitcher.add(frame, position_mm)
            yield from self._glance(frame, position_mm - self._camera_mm)
            yield from self._pair()

    def _place(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
        belt, held = self._belt, self._held
        if not isinstance(belt, EncoderBelt):
            yield from ((frame, belt.position(frame.middle_ns)) for frame in frames)
            return
        held.extend(frames)
        # A strip waits for the edge after it, so that its position is interpolated and not guessed.
        while held and held[0].middle_ns <= belt.edge_ns:
            frame = held.popleft()
            position_mm = belt.position(frame.middle_ns)
            step = int(position_mm / belt.mm_per_edge)
            self._gap |= frame.after_gap
            # The belt may have stopped between two edges. Only the strip just after one is sure of its place.
            if step != self._step or belt.mm_per_edge > self._half_strip_mm:
                yield frame._replace(after_gap=True) if self._gap else frame, position_mm
                self._step, self._gap = step, False
        while len(held) > STRIPS_HELD:
            del held[STRIPS_HELD // 2]  # The belt stands, and these all show the same.

    def _pair(self) -> Iterator[Shot]:
        while self._waiting and self._stitcher.ready(self._waiting[0].trail_mm + self._camera_mm):
            tile = self._waiting.popleft()
            if self._in_time(tile.lead_mm):
                ends_mm = tile.lead_mm + self._camera_mm, tile.trail_mm + self._camera_mm
                yield Shot(tile.lead_mm, self._stitcher.see(*ends_mm))


class FreePairing(Pairing):
    """No photo-eye: the camera finds each tile, and the middle of its view stands in for the eye."""

    def __init__(
        self, config: Config, optics: Optics, expect: Callable[[int], None], clock: Callable[[], int]
    ) -> None:
        super().__init__(config, optics, expect, clock)
        self._finder = Finder(optics)
        self._from_mm: float | None = None

    def take_over(self, before: Pairing) -> None:
        """A new finder would report the last tile again."""
        assert isinstance(before, FreePairing)
        super().take_over(before)
        self._finder = before._finder
        self._finder.resume(self._optics)

    def _add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        for frame in self._placed(frames):
            position_mm = self._belt.position(frame.middle_ns)
            # The finder itself reports belt that went by between two frames.
            for lead_mm, trail_mm, _, located in self._finder.add(frame, position_mm):
                yield Found(lead_mm, trail_mm, frame.middle_ns, whole=located.corners is not None)
                yield Shot(lead_mm, located)
            if self._from_mm is None:
                self._from_mm = position_mm
            if (to_mm := position_mm - self._tile_mm / 2) > self._from_mm:
                yield Watched(self._from_mm, to_mm)
                self._from_mm = to_mm
