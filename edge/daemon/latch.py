"""One daemon for each runtime folder, and what the next one must know of how this one ended."""

import contextlib
import fcntl
import os
from pathlib import Path

import msgspec

from edge.terms.alarms import FAULTS
from edge.terms.errors import TilegateError

FILE_NAME = "latch.json"
FILE_BYTES = 128


class Memory(msgspec.Struct, frozen=True):
    running: bool = False
    """Still set at the next start if the daemon ended without warning."""
    fault: str = ""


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
        self._memory = Memory()
        with contextlib.suppress(ValueError):
            self._memory = msgspec.json.decode(os.read(self._file, FILE_BYTES), type=Memory)
        self.crashed = self._memory.running
        self.fault = self._memory.fault if self._memory.fault in FAULTS else ""

    def remember(self, running: bool, fault: str) -> None:
        if (memory := Memory(running, fault)) != self._memory:
            self._memory = memory
            with contextlib.suppress(OSError):  # A full disk must not stop the line.
                os.pwrite(self._file, msgspec.json.encode(memory).ljust(FILE_BYTES), 0)

    def close(self) -> None:
        os.close(self._file)
