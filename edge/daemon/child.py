"""Starts a child process, hears it, and replaces it when it ends or falls silent. Only `close` waits."""

import contextlib
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from edge.daemon.link import Link
from edge.terms.units import MS, NEVER, S

FIRST_PAUSE_NS, LONGEST_PAUSE_NS = 100 * MS, 5 * S
"""Before a restart. It doubles for as long as the child keeps ending soon after its start."""
MESSAGES_AT_ONCE = 8
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Program(NamedTuple):
    module: str
    """It calls `join_parent`, and ends when that link does, so also when its parent is killed."""
    says: Any
    """The type of its messages."""
    start_ns: int = NEVER
    """It is killed if its first message takes longer than this, or a later one longer than `silence_ns`."""
    silence_ns: int = NEVER
    niceness: int = 0
    batch: bool = False
    """A batch process does not take the core from the one that has just woken it."""


class Ended(NamedTuple):
    """Follows a child's last message."""

    how: str
    """Ends a sentence that begins with the child's name."""


class Child:
    def __init__(self, program: Program, opening: Callable[[], object]) -> None:
        """At each start, the child gets what `opening` returns then."""
        self.link: Link | None = None
        self._program, self._opening = program, opening
        self._process: subprocess.Popen[bytes] | None = None
        self._pause_ns = FIRST_PAUSE_NS
        self._started_ns = self._restart_ns = self._kill_ns = self._overdue_ns = 0

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def receive(self, now_ns: int) -> list[Any]:
        """A few messages at most. The last may be `Ended`."""
        messages: list[Any] = []
        if self.link:
            self.link.flush()
            try:
                for message in self.link.receive(MESSAGES_AT_ONCE):
                    messages.append(message)
                    self._overdue_ns = now_ns + self._program.silence_ns
            except EOFError:
                self.dismiss(now_ns)
                messages.append(Ended("died."))
        return messages

    def tend(self, now_ns: int) -> list[Any]:
        """As `receive`. Call it a few times a second, when no gate is due: a start takes a millisecond."""
        if self.link:
            messages = self.receive(now_ns)
            if self.link and now_ns > self._overdue_ns:
                self.dismiss(now_ns)
                messages.append(Ended("stopped answering."))
            return messages
        # Only one process can own a camera or a port, so the old one must be gone first.
        if self._process and self._process.poll() is None:
            if now_ns >= self._kill_ns:
                self.kill()
        elif now_ns >= self._restart_ns:
            try:
                self._start(now_ns)
            except OSError as error:
                self.dismiss(now_ns)
                return [Ended(f"cannot start: {error.strerror}. Check the free memory.")]
        return []

    def dismiss(self, now_ns: int, grace_ns: int = 0) -> None:
        """Hangs up. It is killed after `grace_ns`, and `tend` then starts another."""
        self._hang_up()
        if now_ns - self._started_ns > LONGEST_PAUSE_NS:
            self.forgive()
        self._kill_ns, self._restart_ns = now_ns + grace_ns, now_ns + self._pause_ns
        self._pause_ns = min(2 * self._pause_ns, LONGEST_PAUSE_NS)
        if not grace_ns:
            self.kill()

    def forgive(self) -> None:
        """Earlier failures no longer delay a start."""
        self._pause_ns, self._restart_ns = FIRST_PAUSE_NS, 0

    def kill(self) -> None:
        """Another thread may call this."""
        if self._process:
            self._process.kill()

    def close(self, wait_s: float) -> None:
        """Hangs up, and waits that long at most for it to end. `kill` it then, unless it is to finish."""
        self._hang_up()
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(wait_s)

    def _hang_up(self) -> None:
        if self.link:
            self.link.close()
            self.link = None

    def _start(self, now_ns: int) -> None:
        program = self._program
        self._started_ns, self._overdue_ns = now_ns, now_ns + program.start_ns
        ours, theirs = socket.socketpair()
        self.link = Link(ours, program.says)
        with theirs:
            self.link.offer(pickle.dumps(self._opening()))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", program.module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the controller.
            )
        # Set from here, so that its imports too give way.
        with contextlib.suppress(OSError, AttributeError):
            if program.batch:
                os.sched_setscheduler(self._process.pid, os.SCHED_BATCH, os.sched_param(0))
        with contextlib.suppress(OSError):
            if program.niceness:
                os.setpriority(os.PRIO_PROCESS, self._process.pid, program.niceness)


def join_parent(hears: Any) -> tuple[Link, Any]:
    """In the child: its link, which carries messages of the type `hears`, and its opening."""
    link = Link(socket.socket(fileno=int(sys.argv[1])), hears)
    try:
        return link, pickle.loads(link.wait_for(kind=bytes))
    except EOFError:
        sys.exit()
