"""Reads an encoder that the kernel decodes: `dtoverlay=rotary-encoder,relative_axis=1`."""

import fcntl
import os
import struct
import time
from pathlib import Path

from edge.terms.errors import TilegateError
from edge.terms.units import S

# From linux/input.h and linux/input-event-codes.h.
EVENT = struct.Struct("llHHi")
EVIOCSCLOCKID = 0x400445A0
EV_SYN, EV_REL, SYN_DROPPED = 0, 2, 3


class KernelEncoder:
    def __init__(self, device: Path) -> None:
        self._problem = ""
        self.descriptor: int | None = None
        try:
            self.descriptor = os.open(device, os.O_RDONLY | os.O_NONBLOCK)
            # Events carry the wall clock unless asked otherwise.
            fcntl.ioctl(self.descriptor, EVIOCSCLOCKID, struct.pack("i", time.CLOCK_MONOTONIC))
        except OSError as error:
            self.close()
            raise TilegateError(
                f"The encoder's device {device} cannot be used: {error.strerror}. Check the rotary-encoder "
                "overlay in config.txt, and that this user is in the group `input`."
            ) from error

    def read(self) -> list[tuple[int, int]]:
        """The steps and time of each event since the last call."""
        if self.descriptor is None:
            self._problem = "Its device has gone; restart tilegate."
            return []
        try:
            events = os.read(self.descriptor, 1024 * EVENT.size)
        except BlockingIOError:
            return []
        except OSError:
            self.close()
            return []
        moves = []
        for seconds, microseconds, kind, code, value in EVENT.iter_unpack(events):
            if kind == EV_REL:
                moves.append((value, seconds * S + microseconds * 1000))
            elif (kind, code) == (EV_SYN, SYN_DROPPED):
                self._problem = "The kernel dropped some of its steps."
        return moves

    def take_problem(self) -> str:
        problem, self._problem = self._problem, ""
        return problem

    def close(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None
