"""One daemon for each runtime folder, and what the next one must know of how this one ended."""

import contextlib
import fcntl
import os
import random
from pathlib import Path

import msgspec

from edge.terms.alarms import LAST_NUMBER, Unacknowledged
from edge.terms.errors import TilegateError

FILE_NAME = "latch.json"
FILE_BYTES = 128


class Memory(Unacknowledged, frozen=True):
    running: bool = False
    """Still set at the next start if the daemon ended without warning."""


class Latch:
    """The folder is in memory on a Pi, so writing to it does not wait for the card."""

    def __init__(self, runtime_folder: Path) -> None:
        runtime_folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        self._file = os.open(runtime_folder / FILE_NAME, os.O_RDWR | os.O_CREAT, 0o660)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._file)
            raise TilegateError(
                f"tilegate is already running in {runtime_folder}. "
                "Stop it first: `sudo systemctl stop tilegate`, or Ctrl-C where it runs."
            ) from None
        # After a reboot, a page that was left open must not happen to name a new alarm.
        self._memory = Memory(last_number=random.randrange(LAST_NUMBER))
        with contextlib.suppress(ValueError):
            self._memory = msgspec.json.decode(os.read(self._file, FILE_BYTES), type=Memory)
        left = self._memory
        self.left = Unacknowledged(left.fault, left.crash or left.running, left.last_number)

    def remember(self, running: bool, left: Unacknowledged) -> None:
        if (memory := Memory(left.fault, left.crash, left.last_number, running)) != self._memory:
            self._memory = memory
            with contextlib.suppress(OSError):  # A full disk must not stop the line.
                os.pwrite(self._file, msgspec.json.encode(memory).ljust(FILE_BYTES), 0)

    def close(self) -> None:
        os.close(self._file)
