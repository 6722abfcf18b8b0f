"""The control socket: one JSON request and one JSON reply for each connection.

Everything that watches or steers the line is a separate process that asks here, so it cannot delay a gate.
"""

import contextlib
import getpass
import os
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from edge.terms.changes import BaseRequest, Change, ChangeOutcome
from edge.terms.defects import MOST_DEFECTS, Marking
from edge.terms.errors import TilegateError
from edge.terms.records import TileRecord
from edge.terms.status import Status

SOCKET_NAME = "control.sock"
MAX_REQUEST_BYTES = 16_384
MAX_REPLY_BYTES = 200_000
MOST_CLIENTS = 16
TILES_A_REPLY = 40
DEFECTS_A_REPLY = 160
"""A reply ends with the tile that brings so many."""
TIMEOUT_S = 3.0
POLL_S = 0.02


class GetStatus(BaseRequest, frozen=True, tag="status"):
    pass


class Acknowledge(BaseRequest, frozen=True, tag="acknowledge"):
    alarms: tuple[int, ...] = ()
    """The `number` of each alarm that the person has seen. No other is cleared."""


class SetTrial(BaseRequest, frozen=True, tag="trial"):
    on: bool


class LabelTile(BaseRequest, frozen=True, tag="review"):
    tile: Annotated[int, Meta(ge=1, le=2**62)]
    """Its id in the journal."""
    label: str
    marks: Annotated[tuple[Marking, ...], Meta(max_length=MOST_DEFECTS)] = ()


class GetTiles(BaseRequest, frozen=True, tag="tiles"):
    """The tiles whose fate has been settled, but for the first so many."""

    after: int = 0


class WantPicture(BaseRequest, frozen=True, tag="picture"):
    """Have the viewfinder's file kept up to date for a few seconds."""


class WantTiles(BaseRequest, frozen=True, tag="collect"):
    """Have each tile's picture left in the runtime folder for a few seconds."""


Request = GetStatus | GetTiles | WantPicture | WantTiles | Acknowledge | SetTrial | LabelTile | Change


class NoDaemon(TilegateError):
    pass


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    status: Status | None = None
    """After the request was carried out."""
    error: str = ""
    tiles: list[TileRecord] = []
    """Without their features."""
    first: int = 0
    """The place of the first of `tiles` among all that were settled, counted from 1."""
    more: bool = False
    """Further tiles are waiting."""
    change: int = 0
    """For a change, the id under which the status lists its outcome."""


def this_user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"


def ask(runtime_folder: Path, request: Request) -> Status:
    status = ask_for_reply(runtime_folder, request).status
    assert status
    return status


def ask_to_change(runtime_folder: Path, request: Change, patience_s: float) -> ChangeOutcome:
    """The outcome of this very request, whatever others ask meanwhile. It may not be `done` in time."""
    reply, until_s = ask_for_reply(runtime_folder, request), time.monotonic() + patience_s
    assert reply.status
    status = reply.status
    while status.run == reply.status.run:
        outcome = next((outcome for outcome in status.changes if outcome.id == reply.change), None)
        if outcome is None:
            break
        if outcome.done or time.monotonic() >= until_s:
            return outcome
        time.sleep(POLL_S)
        status = ask(runtime_folder, GetStatus())
    raise TilegateError(
        "The daemon no longer knows of the change. See `tilegate status` for what is running."
    )


def ask_for_reply(runtime_folder: Path, request: Request) -> Reply:
    try:
        with _address(runtime_folder) as address, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as end:
            end.settimeout(TIMEOUT_S)
            end.connect(address)
            end.send(msgspec.json.encode(request))
            reply = msgspec.json.decode(end.recv(MAX_REPLY_BYTES), type=Reply)
    except (FileNotFoundError, ConnectionRefusedError):
        raise NoDaemon(
            f"No daemon is running in {runtime_folder}. Start it with `sudo systemctl start tilegate` or "
            "`tilegate run`, or name its configuration with --config."
        ) from None
    except PermissionError:
        raise TilegateError(
            f"This user may not use {runtime_folder}. Join the group `tilegate`, or use sudo."
        ) from None
    except (OSError, msgspec.DecodeError):
        raise TilegateError("The daemon does not answer. Try again, then see its log.") from None
    if reply.status is None:
        raise TilegateError(f"The daemon refused: {reply.error}")
    return reply


class ControlSocket:
    """The daemon's end. No call waits, and a client that says nothing is pushed out by later ones."""

    def __init__(self, runtime_folder: Path, answer: Callable[[Request], Reply]) -> None:
        self._path, self._answer = runtime_folder / SOCKET_NAME, answer
        self._decode = msgspec.json.Decoder(Request).decode
        self._clients: dict[int, socket.socket] = {}
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._path.unlink(missing_ok=True)
        with _address(runtime_folder) as address:
            self._listener.bind(address)
        self._path.chmod(0o660)
        self._listener.listen(128)

    @property
    def descriptors(self) -> list[int]:
        return [*self._clients, self._listener.fileno()]

    def serve(self, descriptor: int) -> None:
        """Takes one step for a descriptor that is readable."""
        with contextlib.suppress(OSError):
            if descriptor not in self._clients:
                client = self._listener.accept()[0]
                self._clients[client.fileno()] = client
                if len(self._clients) > MOST_CLIENTS:
                    self._clients.pop(next(iter(self._clients))).close()
                return
            with self._clients.pop(descriptor) as client:
                try:
                    request = self._decode(client.recv(MAX_REQUEST_BYTES, socket.MSG_DONTWAIT))
                except (ValueError, RecursionError) as error:
                    reply = Reply(error=f"{error}. Send one JSON object of up to {MAX_REQUEST_BYTES} bytes.")
                else:
                    reply = self._answer(request)
                client.send(msgspec.json.encode(reply), socket.MSG_DONTWAIT)

    def close(self) -> None:
        for end in (self._listener, *self._clients.values()):
            end.close()
        self._path.unlink(missing_ok=True)


@contextlib.contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path may have only 107 bytes, which a deep folder would exceed."""
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)
