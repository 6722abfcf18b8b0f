"""The vision process in virtual time: the daemon's own pairing, on frames that name the tile in view."""

from collections import deque
from collections.abc import Callable
from typing import Any

from edge.camera.frame import Frame
from edge.config import Config
from edge.sim.belt import BeltTile, VirtualBelt
from edge.station.pairing import AreaPairing, Shot
from edge.terms.messages import Failed, FromVision, Judged, Ready, ToVision
from edge.terms.units import MS, S
from edge.terms.verdict import UNJUDGED, Verdict
from edge.vision.located import Located

INSPECTION_NS = 15 * MS
START_NS = 1200 * MS
EMPTY_BELT = UNJUDGED.rejected("no-whole-tile", "the belt is empty")


class TileOptics:
    """A frame's `pixels` are the BeltTile in view, or None. So a wrong frame shows the wrong tile."""

    def see(self, tile: Any) -> Located:
        return Located(tile)

    def shows_tile(self, tile: Any) -> bool:
        return tile is not None


class VirtualVision:
    def __init__(
        self,
        config: Config,
        belt: VirtualBelt,
        judge: Callable[[BeltTile], Verdict],
        ready: Ready,
        say: Callable[[FromVision], None],
    ) -> None:
        self.inspection_ns = INSPECTION_NS
        self.delay_ns = 0
        """From a frame's exposure until it is delivered."""
        self.frames_to_drop = 0
        self.ready = ready
        self.judge: Callable[[float, BeltTile], Judged] = lambda lead_mm, tile: Judged(lead_mm, judge(tile))
        self._config, self._belt, self._say = config, belt, say
        self._motion = belt.motion
        self._period_ns = config.camera.period_ns
        self._view_mm = config.belt.camera_mm - config.belt.tile_length_mm / 2
        self._pairing: AreaPairing | None = None
        self._life = 0
        """Counts processes, so that what a dead one had begun comes to nothing."""
        self._frames: deque[tuple[int, Frame]] = deque()
        self._busy_ns = 0
        self._stalled = False
        self._motion.after(0, self._expose)

    def start(self) -> None:
        self._motion.after(START_NS, self._come_up, self._life)

    def kill(self) -> None:
        self._life += 1
        self._pairing, self._stalled = None, False
        self._frames.clear()

    def crash(self) -> None:
        self._fail(self._life, "The vision process died.")

    def stall(self) -> None:
        self._stalled = self._pairing is not None
        self._motion.after(self._config.camera.timeout_s * S, self._fail, self._life, "The camera stalled.")

    def hear(self, message: ToVision) -> None:
        if self._pairing:
            self._pairing.hear(message)

    def _fail(self, life: int, reason: str) -> None:
        if life == self._life and self._pairing:
            self.kill()
            self._say(Failed(reason))
            self.start()

    def _come_up(self, life: int) -> None:
        if life == self._life:
            optics: Any = TileOptics()
            self._pairing = AreaPairing(self._config, optics, lambda _: None, self._now_ns)
            self._busy_ns = 0
            self._say(self.ready)

    def _now_ns(self) -> int:
        return max(self._motion.now_ns, self._busy_ns)

    def _expose(self) -> None:
        now_ns = self._motion.now_ns
        self._motion.after(self._period_ns, self._expose)
        if not self._pairing or self._stalled:
            return
        if self.frames_to_drop:
            self.frames_to_drop -= 1
        else:
            in_view: Any = self._belt.tile_at(self._view_mm)
            self._frames.append((now_ns + self.delay_ns, Frame(in_view, now_ns, now_ns)))
        while self._frames and self._frames[0][0] <= now_ns and self._busy_ns <= now_ns:
            for finding in self._pairing.add([self._frames.popleft()[1]]):
                if not isinstance(finding, Shot):
                    self._say(finding)
                elif finding.located is None:
                    self._say(Judged(finding.lead_mm, None, "no frame"))
                else:
                    self._busy_ns = self._now_ns() + self.inspection_ns
                    job = self._life, finding.lead_mm, finding.located.tile
                    self._motion.after(self._busy_ns - now_ns, self._finish, *job)

    def _finish(self, life: int, lead_mm: float, tile: BeltTile | None) -> None:
        if life != self._life:
            return
        judged = self.judge(lead_mm, tile) if tile else Judged(lead_mm, EMPTY_BELT)
        if tile:
            tile.verdict, tile.judged_mm = judged.verdict, self._motion.position_mm - tile.lead_mm
            tile.passing_class = bool(tile.verdict and tile.verdict.label in self.ready.recipe.pass_classes)
        self._say(judged)
