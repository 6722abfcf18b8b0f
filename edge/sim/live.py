"""The simulated line in real time, with the daemon's own judge, journal, control socket and console."""

import contextlib
import select
import signal
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from edge.config import Config
from edge.daemon.control import ControlSocket, Reply, Request
from edge.daemon.judge import Judge
from edge.daemon.recorder import Recorder
from edge.daemon.requests import Requests, resumes
from edge.daemon.sidecar import Sidecar
from edge.files.pictures import read_picture
from edge.journal.keeper import PictureKeeper
from edge.line.routing import Routing
from edge.sim.belt import BeltTile
from edge.sim.line import VirtualLine
from edge.station.fit import OpticsFor
from edge.terms.messages import Changed, Judged, ToJudge, ToVision
from edge.terms.records import Record
from edge.terms.units import S

TICK_S = 0.01
OPERATOR_NS = 30 * S
"""A fault waits this long for a real operator, before the simulated one attends to it."""


def run_live(
    config: Config, line: VirtualLine, optics_for: OpticsFor, picture_of: Callable[[BeltTile], Path]
) -> None:
    """Until the line's tiles are through, or Ctrl-C."""
    with contextlib.ExitStack() as stack:
        journal = stack.enter_context(
            Recorder(config.journal, Routing.of(config.gates), config.runtime_folder)
        )
        keeper = stack.enter_context(PictureKeeper(config.journal))
        judge = stack.enter_context(closing(Judge(config, keeper, optics_for)))
        live = _LiveLine(line, picture_of, judge, journal)
        control = stack.enter_context(closing(ControlSocket(config.runtime_folder, live.answer)))
        sidecar = stack.enter_context(closing(Sidecar(config)))
        stops: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stops.append(1)))
        while not (line.finished or stops):
            sidecar.tend(time.monotonic_ns())
            live.advance(journal.poll() or keeper.problem)
            # While a fault has the controller down, nothing answers.
            asking = select.select(control.descriptors if line.controller else [], [], [], TICK_S)[0]
            if asking:
                control.serve(asking[0])
        line.close()


class _LiveLine:
    def __init__(
        self,
        line: VirtualLine,
        picture_of: Callable[[BeltTile], Path],
        judge: Judge,
        journal: Recorder,
    ) -> None:
        self._line, self._picture_of = line, picture_of
        self._judge, self._journal = judge, journal
        self._origin_ns = time.monotonic_ns()
        self._requests = Requests(journal.run, self._tell_judge, self._record)
        self._requests.models.hear(judge.ready, 0)
        self._journal_problem = ""
        line.vision.judge, line.vision.stored = self._judged, judge.ready
        line.on_record, line.operator_ns = lambda entry: self._record(entry[1]), OPERATOR_NS

    def advance(self, journal_problem: str) -> None:
        line, now_ns = self._line, time.monotonic_ns() - self._origin_ns
        line.run_until(now_ns)
        for message in self._judge.tend():
            self._requests.models.hear(message, now_ns)
            line.vision.ready = line.vision.stored = self._judge.ready
            if line.controller and isinstance(message, Changed):
                line.controller.hear(message, line.motion.now_ns)
        if coming := self._judge.next:
            line.vision.change_to(coming.fitted.ready, coming.keep, self._conclude)
        if line.controller and journal_problem != self._journal_problem:
            self._journal_problem = journal_problem
            line.controller.journal_says(journal_problem)

    def answer(self, request: Request) -> Reply:
        line = self._line
        assert line.controller
        if resumes(request, line.controller):
            line.clear_belt()
        reply = self._requests.answer(request, line.controller, line.motion.now_ns)
        line.serve()
        return reply

    def _conclude(self, problem: str) -> Changed:
        changed = self._judge.conclude(problem)
        self._requests.models.hear(changed, self._line.motion.now_ns)
        self._line.vision.stored = changed.running
        return changed

    def _tell_judge(self, message: ToVision) -> None:
        if isinstance(message, ToJudge):
            self._judge.hear(message)

    def _judged(self, lead_mm: float, tile: BeltTile) -> Judged:
        optics = self._judge.view.optics
        pixels, began_s = read_picture(self._picture_of(tile), optics.bits), time.perf_counter()
        (judged,) = self._judge(lead_mm, optics.see(pixels), began_s)
        self._judge.viewfinder.offer(pixels)
        assert isinstance(judged, Judged)
        return judged

    def _record(self, record: Record) -> None:
        record = replace(record, at_ns=record.at_ns + self._origin_ns)
        self._journal.record(record)
        self._requests.note(record)
