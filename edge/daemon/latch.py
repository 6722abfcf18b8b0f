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
FILE_BYTES = 256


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
        self.left = Unacknowledged(last_number=random.randrange(LAST_NUMBER))
        with contextlib.suppress(ValueError):
            self.left = msgspec.json.decode(os.read(self._file, FILE_BYTES), type=Unacknowledged)

    def remember(self, left: Unacknowledged) -> None:
        """While the daemon runs, give it what a crash would leave."""
        if left != self.left:
            self.left = left
            with contextlib.suppress(OSError):  # A full disk must not stop the line.
                os.pwrite(self._file, msgspec.json.encode(left).ljust(FILE_BYTES), 0)

    def close(self) -> None:
        os.close(self._file)
