"""The vision process in virtual time: the daemon's own pairing and changeover, on frames that name the tile in view."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from edge.camera.frame import CameraError, Frame
from edge.config import Config
from edge.config.recipe import for_product, product_of
from edge.daemon.sight import Job, Sight, View
from edge.sim.belt import BeltTile, VirtualBelt
from edge.station.pairing import Shot
from edge.terms.messages import Changed, Failed, FromVision, Judged, Prepared, Ready, ToVision
from edge.terms.units import MS, S
from edge.terms.verdict import UNJUDGED, Verdict
from edge.vision.located import Located

INSPECTION_NS = 15 * MS
START_NS = 1200 * MS
CAMERA_START_NS, DISK_NS = 600 * MS, 20 * MS
EMPTY_BELT = UNJUDGED.rejected("no-whole-tile", "the belt is empty")


class TileOptics:
    """A frame's `pixels` are the BeltTile in view, or None. So a wrong frame shows the wrong tile."""

    def see(self, tile: Any) -> Located:
        return Located(tile)

    def shows_tile(self, tile: Any) -> bool:
        return tile is not None


class _Camera:
    """Its frames come from `VirtualVision`."""

    identity = None

    def read(self, timeout_s: float) -> list[Frame]:
        return []

    def expect(self, at_ns: int) -> None:
        pass

    def close(self) -> None:
        pass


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
        self.refuses_exposure = False
        """The camera will fail the next time that a changeover opens it."""
        self.ready = self.stored = ready
        """What it judges by, and what it would start with."""
        self.judge: Callable[[float, BeltTile], Judged] = lambda lead_mm, tile: Judged(lead_mm, judge(tile))
        self._config, self._belt, self._say = config, belt, say
        self._motion = belt.motion
        self._period_ns = config.camera.period_ns
        self._view_mm = config.belt.camera_mm - config.belt.tile_length_mm / 2
        self._sight: Sight | None = None
        self._next: tuple[Ready, View, Callable[[], None], Callable[[str], Changed]] | None = None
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
        self._sight, self._stalled = None, False
        self._frames.clear()
        if self._next:
            (*_, conclude), self._next = self._next, None
            conclude("The inspector restarted meanwhile. Try again.")

    def crash(self) -> None:
        self._fail(self._life, "The vision process died.")

    def stall(self) -> None:
        self._stalled = self._sight is not None
        self._motion.after(self._config.camera.timeout_s * S, self._fail, self._life, "The camera stalled.")

    def hear(self, message: ToVision) -> None:
        if self._sight:
            self._sight.hear(message)

    def change_to(
        self,
        ready: Ready,
        keep: Callable[[], None] | None = None,
        conclude: Callable[[str], Changed] | None = None,
    ) -> bool:
        """False while it is down or changing. A real judge brings its own `keep` and `conclude`."""
        if self._next or not self._sight:
            return False
        self._next = (
            ready,
            self._view_of(ready),
            keep or (lambda: setattr(self, "stored", ready)),
            conclude or (lambda problem: Changed(1, self.ready, problem=problem)),
        )
        self._say(Prepared(ready.recipe))
        return True

    def _view_of(self, ready: Ready) -> View:
        optics: Any = TileOptics()
        return View(for_product(self._config, ready.recipe.name, product_of(ready.recipe.product)), optics)

    def _open_camera(self, _: View) -> _Camera:
        if self._sight and self.refuses_exposure:
            self.refuses_exposure = False
            raise CameraError("The camera cannot give that exposure.")
        return _Camera()

    def _aside(self, job: Job, restarts_camera: bool) -> Future[str]:
        future: Future[str] = Future()
        life = self._life

        def run() -> None:
            if life == self._life:
                future.set_result(job())

        self._motion.after(CAMERA_START_NS if restarts_camera else DISK_NS, run)
        return future

    def _fail(self, life: int, reason: str) -> None:
        if life == self._life and self._sight:
            self.kill()
            self._say(Failed(reason))
            self.start()

    def _come_up(self, life: int) -> None:
        if life == self._life:
            self.ready, self._busy_ns = self.stored, 0
            self._sight = Sight(self._view_of(self.ready), self._open_camera, self._now_ns, self._aside)
            self._say(self.ready)

    def _now_ns(self) -> int:
        return max(self._motion.now_ns, self._busy_ns)

    def _expose(self) -> None:
        now_ns, sight = self._motion.now_ns, self._sight
        self._motion.after(self._period_ns, self._expose)
        if not sight or self._stalled:
            return
        if not sight.camera:
            self._frames.clear()
        elif self.frames_to_drop:
            self.frames_to_drop -= 1
        else:
            in_view: Any = self._belt.tile_at(self._view_mm)
            self._frames.append((now_ns + self.delay_ns, Frame(in_view, now_ns, now_ns)))
        while self._frames and self._frames[0][0] <= now_ns and self._busy_ns <= now_ns:
            for finding in sight.add([self._frames.popleft()[1]]):
                if not isinstance(finding, Shot):
                    self._say(finding)
                elif finding.located is None:
                    self._say(Judged(finding.lead_mm, None, "no frame"))
                else:
                    self._busy_ns = self._now_ns() + self.inspection_ns
                    job = self._life, finding.lead_mm, finding.located.tile
                    self._motion.after(self._busy_ns - now_ns, self._finish, *job)
        if self._next and self._busy_ns < now_ns:
            ready, view, keep, conclude = self._next
            if (problem := sight.change_to(view, keep)) is not None:
                self.ready, self._next = self.ready if problem else ready, None
                self._say(conclude(problem))

    def _finish(self, life: int, lead_mm: float, tile: BeltTile | None) -> None:
        if life != self._life:
            return
        judged = self.judge(lead_mm, tile) if tile else Judged(lead_mm, EMPTY_BELT)
        if tile:
            tile.verdict, tile.judged_mm = judged.verdict, self._motion.position_mm - tile.middle_mm
            tile.passing_class = bool(tile.verdict and tile.verdict.label in self.ready.recipe.pass_classes)
            tile.judged_as = self.ready.recipe.name
        self._say(judged)
