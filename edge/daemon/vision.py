"""The vision process: camera, pairing and model in one loop. It can hang or die without moving a pin."""

import contextlib
import os
import signal
import time
import traceback
from collections.abc import Callable, Iterator

import cv2

from edge.config import Config
from edge.daemon.child import join_parent
from edge.daemon.heap import keep_memory_for
from edge.daemon.judge import Judge
from edge.daemon.link import Link
from edge.journal.keeper import PictureKeeper
from edge.station.opener import make_pairing, open_camera
from edge.station.optics import Optics
from edge.station.pairing import Shot
from edge.terms.errors import TilegateError
from edge.terms.messages import Alive, Failed, Judged, Ready, ToJudge, ToVision
from edge.terms.units import MS
from edge.terms.verdict import Verdict
from edge.vision.located import Located

ALIVE_NS = 100 * MS
CAMERA_WAIT_S = 0.025
FOLDER_WAIT_S = 0.004
"""A folder cannot be woken by a new tile, as a camera is by a frame."""


class Collect:
    """Stands in for the model while `capture` saves pictures."""

    ready = Ready("")

    def __init__(self, collect: Callable[[Located], str]) -> None:
        self._collect = collect

    def __call__(self, lead_mm: float, located: Located, began_s: float) -> Iterator[Judged]:
        problem = self._collect(located)
        yield Judged(lead_mm, Verdict("", float(bool(problem)), reject=bool(problem), reason=problem))


def serve(
    link: Link, config: Config, collect: Callable[[Located], str] | None, stack: contextlib.ExitStack
) -> None:
    """Runs until the controller hangs up, which raises EOFError."""
    optics = Optics(config.camera, config.size)
    keeper = None
    judge: Judge | Collect
    if collect:
        judge = Collect(collect)
    else:
        keeper = stack.enter_context(PictureKeeper(config.journal))
        judge = stack.enter_context(contextlib.closing(Judge(config, optics, keeper)))
    px_per_s = config.belt.speed_mm_s / optics.mm_per_px if optics.mm_per_px else 0.0
    camera = stack.enter_context(contextlib.closing(open_camera(config.camera, px_per_s)))
    pairing = make_pairing(config, optics, camera.expect, time.monotonic_ns)
    link.send(judge.ready)
    alive_ns = 0
    while True:
        frames = camera.read(FOLDER_WAIT_S if config.camera.gives_files else CAMERA_WAIT_S)
        for message in link.receive(most=10_000):
            if not isinstance(message, ToJudge):
                pairing.hear(message)
            elif isinstance(judge, Judge):
                judge.hear(message)
        # A strip shows nothing, so a line scan is seen by its stitched tiles.
        seen = frames[-1].pixels if frames and not config.camera.mode.strips else None
        began_s = time.perf_counter()
        for finding in pairing.add(frames):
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
            for said in judge.tend():
                link.send(said)
            if seen is not None:
                judge.viewfinder.offer(seen)
        if time.monotonic_ns() >= alive_ns:
            alive_ns = time.monotonic_ns() + ALIVE_NS
            link.send(Alive(keeper.problem if keeper else ""))


def main() -> None:
    # The controller decides when to stop, since tiles are still sorted while the belt runs down.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    cv2.setNumThreads(1)  # A pool's spinning threads would take the controller's core.
    link, (config, collect) = join_parent(hears=ToVision)
    keep_memory_for(config.camera.width * config.camera.height)
    with contextlib.ExitStack() as stack:
        try:
            serve(link, config, collect, stack)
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
