"""Starts the process of the console and the plant's protocols, and again if it ends. It never waits."""

import contextlib
import os
import pickle
import socket
import subprocess
import sys

from edge.config import Config
from edge.daemon.supervisor import ONE_THREAD
from edge.terms.units import S

PAUSE_NS = 5 * S
"""From one start to the next, at least."""


class Sidecar:
    def __init__(self, config: Config) -> None:
        self._wanted = config.console.enabled or config.modbus or config.mqtt
        self._opening = pickle.dumps(config)
        self._process: subprocess.Popen[bytes] | None = None
        self._lifeline: socket.socket | None = None
        self._start_ns = 0

    def tend(self, now_ns: int) -> None:
        """Call it when no gate is due: starting a process takes a millisecond."""
        if not self._wanted or now_ns < self._start_ns or (self._process and self._process.poll() is None):
            return
        self._start_ns = now_ns + PAUSE_NS
        self.close()
        with contextlib.suppress(OSError):
            # It ends when this socket closes, and so when the daemon is killed too.
            self._lifeline, theirs = socket.socketpair()
            with theirs:
                self._lifeline.send(self._opening, socket.MSG_DONTWAIT)
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "edge.console"],
                    stdin=theirs.fileno(),
                    env=os.environ | ONE_THREAD,
                    start_new_session=True,  # Ctrl-C is for the controller.
                )

    def close(self) -> None:
        if self._lifeline:
            self._lifeline.close()
        if self._process:
            self._process.kill()
