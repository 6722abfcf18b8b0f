"""Starts the vision process, and replaces it when it dies or stops making progress. It never waits."""

import contextlib
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from edge.config import Config
from edge.daemon.link import Link
from edge.terms.messages import Failed, FromVision, Ready, ToVision
from edge.terms.units import MS, S

START_NS = 60 * S
SILENCE_NS = 2 * S
EXIT_NS = 3 * S
"""A process that said why it failed may close its camera before it is killed."""
FIRST_PAUSE_NS, LONGEST_PAUSE_NS = 100 * MS, 5 * S
MESSAGES_AT_ONCE = 8
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Supervisor:
    def __init__(self, config: Config, collect: Callable[[Any], str] | None, now_ns: int) -> None:
        self._opening = pickle.dumps((config, collect))
        self._process: subprocess.Popen[bytes] | None = None
        self._link: Link | None = None
        self._pause_ns = FIRST_PAUSE_NS
        self._start_ns = self._kill_ns = self._overdue_ns = now_ns
        self._ready = False

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def descriptors(self) -> list[int]:
        return [self._link.socket.fileno()] if self._link else []

    def send(self, message: ToVision) -> None:
        if self._link and self._ready:
            self._link.send(message)

    def receive(self, now_ns: int) -> list[FromVision]:
        messages: list[FromVision] = []
        try:
            for message in self._link.receive(MESSAGES_AT_ONCE) if self._link else ():
                messages.append(message)
                if isinstance(message, Failed):
                    self._drop(now_ns, EXIT_NS)
                    break
                if isinstance(message, Ready):
                    self._ready, self._pause_ns = True, FIRST_PAUSE_NS
                self._overdue_ns = now_ns + SILENCE_NS
        except EOFError:
            self._drop(now_ns, 0)
            messages.append(Failed("The vision process died."))
        return messages

    def tend(self, now_ns: int) -> list[FromVision]:
        """Call a few times a second, when no gate is due: starting a process takes a millisecond."""
        if self._link:
            messages = self.receive(now_ns)
            if self._link and now_ns > self._overdue_ns:
                self._drop(now_ns, 0)
                messages.append(Failed("The vision process stopped answering."))
            return messages
        # Only one process can own the camera, so the old one must be gone first.
        if self._process and self._process.poll() is None:
            if now_ns >= self._kill_ns:
                self._process.kill()
        elif now_ns >= self._start_ns:
            try:
                self._start(now_ns)
            except OSError as error:
                self._drop(now_ns, 0)
                return [Failed(f"The vision process cannot start: {error.strerror}. Check the free memory.")]
        return []

    def close(self) -> None:
        """Waits a few seconds at most, so make the outputs safe first."""
        if self._link:
            self._link.socket.close()
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(EXIT_NS / S)
            self._process.kill()

    def _start(self, now_ns: int) -> None:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._link = Link(ours, FromVision)
        with theirs:
            ours.send(self._opening)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "edge.daemon.vision", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the controller.
            )
        self._overdue_ns = now_ns + START_NS

    def _drop(self, now_ns: int, grace_ns: int) -> None:
        if self._link:
            self._link.socket.close()
        self._link, self._ready = None, False
        self._kill_ns, self._start_ns = now_ns + grace_ns, now_ns + self._pause_ns
        self._pause_ns = min(2 * self._pause_ns, LONGEST_PAUSE_NS)
        if self._process and not grace_ns:
            self._process.kill()
