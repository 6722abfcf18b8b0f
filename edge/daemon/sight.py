"""The camera and its pairing, and their change to another product between two tiles."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from edge.camera.frame import Camera, Frame
from edge.config import Config
from edge.station.opener import make_pairing
from edge.station.optics import Optics
from edge.station.pairing import Observation
from edge.terms.errors import TilegateError
from edge.terms.messages import ChangeOver, Cleared, Emptied, Entered, ToVision

Job = Callable[[], str]


class View(NamedTuple):
    """How one product is seen."""

    config: Config
    optics: Optics


def on_a_thread(job: Job, _restarts_camera: bool) -> Future[str]:
    """One that can be left behind, since a driver or a disk can hang."""
    future: Future[str] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="changeover", daemon=True).start()
    return future


class Sight:
    """Nothing here waits for a camera to restart. Meanwhile it vouches for no belt, which is therefore swept."""

    def __init__(
        self,
        view: View,
        open_camera: Callable[[View], Camera],
        clock: Callable[[], int],
        aside: Callable[[Job, bool], Future[str]] = on_a_thread,
    ) -> None:
        self.view, self._open, self._clock, self._aside = view, open_camera, clock, aside
        self.camera: Camera | None = open_camera(view)
        """None while it restarts."""
        self._pairing = make_pairing(*view, self._expect, clock)
        self._answer: ChangeOver | None = None
        self._held: list[Entered | Cleared] = []
        """The new product's tiles."""
        self._job: Future[str] | None = None
        self._reopened: Camera | None = None

    def hear(self, message: ToVision) -> None:
        if isinstance(message, ChangeOver):
            self._answer = message
        elif isinstance(message, Entered | Cleared) and self._answer and not self._answer.refusal:
            self._held.append(message)
        else:
            self._pairing.hear(message)
            if isinstance(message, Emptied):
                self._held.clear()

    def add(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        return self._pairing.add(frames) if self.camera else iter(())

    def change_to(self, view: View, keep: Callable[[], None]) -> str | None:
        """Call it between frames, until it returns what went wrong or an empty string.

        `keep` stores the choice. That comes after the camera has proven itself, so that a restart never
        finds a recipe which cannot run; and before the first verdict, so that none is quietly undone.
        """
        if not self._answer:
            return None
        if refusal := self._answer.refusal:
            self._answer = None
            return refusal
        restarts = _camera_of(view) != _camera_of(self.view)
        if not self._job and not restarts:
            self._job = self._aside(lambda: _attempt(keep), False)
        elif not self._job and self._pairing.idle:
            old, self.camera = self.camera, None
            self._job = self._aside(lambda: self._restart(old, view, keep), True)
        if not (self._job and self._job.done() and self._pairing.idle):
            return None
        problem = self._job.result()
        self.camera, self._reopened = self.camera or self._reopened, None
        self.view = self.view if problem else view
        before, self._pairing = self._pairing, make_pairing(*self.view, self._expect, self._clock)
        self._pairing.take_over(before)
        for message in () if problem else self._held:
            if not (restarts and self._pairing.has_passed(message.lead_mm)):
                self._pairing.hear(message)
        self._answer, self._job, self._held = None, None, []
        return problem

    def close(self) -> None:
        if camera := self.camera or self._reopened:
            camera.close()

    def _expect(self, at_ns: int) -> None:
        if self.camera:
            self.camera.expect(at_ns)

    def _restart(self, old: Camera | None, view: View, keep: Callable[[], None]) -> str:
        """Raises only if the old product's camera does not come back either."""

        def start() -> None:
            self._reopened = self._open(view)
            keep()

        if old:
            old.close()
        if problem := _attempt(start):
            self.close()
            self._reopened = self._open(self.view)
        return problem


def _attempt(step: Callable[[], None]) -> str:
    try:
        step()
    except (TilegateError, OSError) as error:
        return str(error)
    return ""


def _camera_of(view: View) -> object:
    """A folder that draws the belt moving must know its speed."""
    camera = view.config.camera
    return camera, camera.folder and camera.mode.follows_belt and view.config.belt.speed_mm_s
