"""The vision process: camera, pairing and model in one loop. It can hang or die without moving a pin."""

import contextlib
import os
import signal
import time
import traceback
from collections.abc import Iterator

import cv2

from edge.camera.frame import Camera
from edge.config import Config
from edge.config.recipe import for_product, product_of
from edge.daemon.child import join_parent
from edge.daemon.heap import keep_memory_for
from edge.daemon.judge import Judge
from edge.daemon.link import Link
from edge.daemon.sight import Sight, View
from edge.journal.keeper import PictureKeeper
from edge.station.collector import Collector
from edge.station.fit import camera_optics
from edge.station.opener import open_camera
from edge.station.pairing import Shot
from edge.terms.errors import TilegateError
from edge.terms.messages import Alive, Failed, Judged, Ready, Recipe, ToJudge, ToVision
from edge.terms.units import MS
from edge.terms.verdict import Verdict
from edge.vision.located import Located

ALIVE_NS = 100 * MS
CAMERA_WAIT_S = 0.025
FOLDER_WAIT_S = 0.004
"""A folder cannot be woken by a new tile, as a camera is by a frame."""


class Collect:
    """Stands in for the model while `capture` saves pictures."""

    def __init__(self, line: Config, recipe: Recipe, collect: Collector) -> None:
        config = for_product(line, recipe.name, product_of(recipe.product))
        self.ready, self.view = Ready("", recipe=recipe), View(config, camera_optics(line, config))
        self._collect = collect

    def check_camera(self) -> None:
        self._collect.use(self.view.optics.record)

    def __call__(self, lead_mm: float, located: Located, began_s: float) -> Iterator[Judged]:
        problem = self._collect(located)
        yield Judged(lead_mm, Verdict("", float(bool(problem)), reject=bool(problem), reason=problem))


def serve(
    link: Link,
    config: Config,
    recipe: Recipe,
    collect: Collector | None,
    stack: contextlib.ExitStack,
) -> None:
    """Runs until the controller hangs up, which raises EOFError. `recipe` is only for collecting."""
    keeper = None
    judge: Judge | Collect
    if collect:
        judge = Collect(config, recipe, collect)
    else:
        keeper = stack.enter_context(PictureKeeper(config.journal))
        judge = stack.enter_context(contextlib.closing(Judge(config, keeper)))
    sight = stack.enter_context(contextlib.closing(Sight(judge.view, _open_camera, time.monotonic_ns)))
    judge.check_camera()
    link.send(judge.ready)
    alive_ns = 0
    while True:
        frames = []
        if sight.camera:
            frames = sight.camera.read(FOLDER_WAIT_S if config.camera.gives_files else CAMERA_WAIT_S)
        else:
            time.sleep(FOLDER_WAIT_S)
        for message in link.receive(most=10_000):
            if not isinstance(message, ToJudge):
                sight.hear(message)
            elif isinstance(judge, Judge):
                judge.hear(message)
        # A strip shows nothing, so a line scan is seen by its stitched tiles.
        seen = frames[-1].pixels if frames and not config.camera.mode.strips else None
        began_s = time.perf_counter()
        for finding in sight.add(frames):
            if not isinstance(finding, Shot):
                link.send(finding)
            elif finding.located is None:
                link.send(Judged(finding.lead_mm, None, "no frame"))
            else:
                seen = finding.located.tile if seen is None else seen
                for said in judge(finding.lead_mm, finding.located, began_s):
                    link.send(said)
            began_s = time.perf_counter()
        if isinstance(judge, Judge):
            if seen is not None:
                judge.viewfinder.offer(seen)
            for said in judge.tend():
                link.send(said)
            if judge.next and (problem := sight.change_to(judge.next.view, judge.next.keep)) is not None:
                link.send(judge.conclude(problem))
        if time.monotonic_ns() >= alive_ns:
            alive_ns = time.monotonic_ns() + ALIVE_NS
            link.send(Alive(keeper.problem if keeper else ""))


def _open_camera(view: View) -> Camera:
    config, mm_per_px = view.config, view.optics.mm_per_px
    camera = open_camera(config.camera, config.belt.speed_mm_s / mm_per_px if mm_per_px else 0.0)
    view.optics.identity = camera.identity
    return camera


def main() -> None:
    # The controller decides when to stop, since tiles are still sorted while the belt runs down.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    cv2.setNumThreads(1)  # A pool's spinning threads would take the controller's core.
    link, (config, recipe, collect) = join_parent(hears=ToVision)
    keep_memory_for(config.camera.width * config.camera.height)
    with contextlib.ExitStack() as stack:
        try:
            serve(link, config, recipe, collect, stack)
        except EOFError:
            pass
        except (TilegateError, OSError) as error:
            # Said before the camera is closed, which can hang.
            link.send(Failed(str(error)))
        except Exception as error:
            traceback.print_exc()
            link.send(Failed(f"The inspector crashed: {error!r}."))
    os._exit(0)  # A stuck driver's thread would hold up a normal exit.


if __name__ == "__main__":
    main()
