"""A candidate model that judges the line's tiles too, in a process of its own at the lowest priority.

It can be slow, hang or crash without delaying a verdict: tiles that it has no time for are left out.
"""

import contextlib
import queue
import threading
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from edge.config import Config
from edge.config.recipe import RecipeSettings
from edge.daemon.child import Child, Program, join_parent
from edge.model.bundle import read_bundle
from edge.model.recipe import RecipeFile
from edge.station.fit import fit_recipe
from edge.terms.errors import TilegateError
from edge.terms.messages import ShadowModel
from edge.terms.verdict import Verdict
from edge.vision.located import Located

TILES_WAITING = 2
LOAD_S, JUDGE_S = 45.0, 20.0
SHADOW = Program("edge.daemon.shadow", Verdict, niceness=19)


class ShadowLoaded(NamedTuple):
    model: ShadowModel
    bundle: bytes


class Job(NamedTuple):
    lead_mm: float
    tile: np.ndarray
    rejected: bool
    """By the line's model."""
    pictured: bool


class Answer(NamedTuple):
    job: Job
    verdict: Verdict
    model: str


class Shadow:
    """The vision process's end. Only the constructor waits, so call that on another thread."""

    def __init__(
        self,
        line: Config,
        name: str,
        settings: RecipeSettings,
        path: Path,
        answers: "queue.SimpleQueue[Answer | Shadow]",
    ) -> None:
        """It judges as the recipe `name` would with this model.

        `answers` gets the shadow itself if it ends unasked. It is not restarted.
        """
        self._answers, self._closed = answers, False
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._child = Child(SHADOW, lambda: (line, name, replace(settings, threshold=None), path))
        self._child.tend(time.monotonic_ns())
        loaded: ShadowLoaded | str = "The shadow did not start. Check the free memory."
        with contextlib.suppress(EOFError, OSError):
            if self._child.link:
                loaded = self._child.link.wait_for(LOAD_S, ShadowLoaded | str)
        threading.Thread(target=self._work, name="shadow", daemon=True).start()
        if isinstance(loaded, str):
            self.close()
            raise TilegateError(loaded)
        self.model, self.bundle = loaded

    def offer(self, job: Job) -> None:
        if self._jobs.qsize() < TILES_WAITING:
            self._jobs.put(job._replace(tile=job.tile.copy()))

    def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        self._child.kill()

    def _work(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while (link := self._child.link) and (job := self._jobs.get()):
                if not link.send((job.tile.shape, job.tile.data), JUDGE_S):
                    break
                self._answers.put(Answer(job, link.wait_for(JUDGE_S), self.model.model))
        if not self._closed:
            self._answers.put(self)
        self._child.kill()
        self._child.close(JUDGE_S)


def main() -> None:
    cv2.setNumThreads(1)
    link, (line, name, settings, path) = join_parent(hears=tuple[tuple[int, ...], bytearray])
    try:
        station = fit_recipe(line, RecipeFile(read_bundle(path), settings), path, name).station
        assert station
    except TilegateError as error:
        link.send(str(error))
        return
    model = station.model
    link.send(
        ShadowLoaded(ShadowModel(model.model_id, str(path), model.manifest.features), model.bundle.pack())
    )
    with contextlib.suppress(EOFError):  # Vision has gone.
        while True:
            shape, pixels = link.wait_for()
            tile = np.frombuffer(pixels, np.uint8).reshape(shape)
            link.send(station.judge(Located(tile, mm_per_px=station.optics.mm_per_px)))


if __name__ == "__main__":
    main()
