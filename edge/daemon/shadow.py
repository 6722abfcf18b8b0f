"""A candidate model that judges the line's tiles too, in a process of its own at the lowest priority.

It can be slow, hang or crash without delaying a verdict: tiles that it has no time for are left out.
"""

import contextlib
import os
import queue
import socket
import subprocess
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from edge.config import Config
from edge.station.fit import line_station
from edge.terms.errors import TilegateError
from edge.terms.messages import ShadowModel
from edge.terms.verdict import Verdict
from edge.vision.locate import Located

TILES_WAITING = 2
LOAD_S, JUDGE_S = 45.0, 20.0
NICENESS = 19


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

    def __init__(self, config: Config, path: Path, answers: "queue.SimpleQueue[Answer | Shadow]") -> None:
        """`answers` gets the shadow itself if it ends unasked."""
        self._answers, self._closed = answers, False
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        ours, theirs = socket.socketpair()
        self._pipe = Connection(ours.detach())
        with theirs:
            command = [sys.executable, "-P", "-m", "edge.daemon.shadow", str(theirs.fileno())]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        try:
            os.setpriority(os.PRIO_PROCESS, self._process.pid, NICENESS)
            loaded: ShadowModel | str = self._ask((config, path), LOAD_S)
        except (EOFError, OSError):
            loaded = "The shadow did not start. Check the free memory."
        threading.Thread(target=self._work, name="shadow", daemon=True).start()
        if isinstance(loaded, str):
            self.close()
            raise TilegateError(loaded)
        self.model = loaded

    def offer(self, job: Job) -> None:
        if self._jobs.qsize() < TILES_WAITING:
            self._jobs.put(job._replace(tile=job.tile.copy()))

    def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        self._process.kill()

    def _work(self) -> None:
        try:
            while job := self._jobs.get():
                self._answers.put(Answer(job, self._ask(job.tile, JUDGE_S), self.model.model))
        except (EOFError, OSError):
            if not self._closed:
                self._answers.put(self)
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def _ask(self, question: object, timeout_s: float) -> Any:
        self._pipe.send(question)
        if not self._pipe.poll(timeout_s):
            raise TimeoutError
        return self._pipe.recv()


def serve(pipe: Connection) -> None:
    cv2.setNumThreads(1)
    config, path = pipe.recv()
    try:
        station = line_station(config, path)
    except TilegateError as error:
        pipe.send(str(error))
        return
    pipe.send(ShadowModel(station.model.model_id, str(path), station.model.manifest.features))
    while True:
        pipe.send(station.judge(Located(pipe.recv())))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):  # Vision has gone.
        serve(Connection(int(sys.argv[1])))
