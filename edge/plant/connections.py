"""Accepts a port's connections, and keeps so few that clients who stall can lock nobody out."""

import asyncio
import contextlib
import errno
import logging
import resource
import socket
from collections import Counter
from collections.abc import Awaitable, Callable

from edge.plant.repeats import hush_repeats

MOST_CONNECTIONS = 100
SHARE_OF_DESCRIPTORS = 1 / 8
"""The other port, the files being sent, the journal and the control socket draw on the same limit."""
BACKLOG = 2048
PAUSE_S = 0.1

_log = hush_repeats(logging.getLogger(__name__))
hush_repeats(logging.getLogger("asyncio"))  # It reports what goes wrong within a connection.


class Connection:
    """It is cut after `patience_s` without an answer, however many bytes trickle in."""

    def __init__(self, end: socket.socket, address: str, patience_s: float) -> None:
        self.socket, self.address, self._patience_s = end, address, patience_s
        self.was_answered = False
        self._timer = asyncio.get_running_loop().call_later(patience_s, self.cut)

    @property
    def due_s(self) -> float:
        return self._timer.when()

    @property
    def is_open(self) -> bool:
        return self.socket.fileno() >= 0 and not self._timer.cancelled()

    def answered(self) -> None:
        if self.is_open:
            self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(self._patience_s, self.cut)
            self.was_answered = True

    def cut(self) -> None:
        """Whatever reads or writes the socket then takes the client for gone, even within a TLS handshake."""
        self._timer.cancel()
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    listener.setblocking(False)
    # Else the body of each answer waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def accept_forever(
    listener: socket.socket, attach: Callable[[Connection], Awaitable[object]], patience_s: float
) -> None:
    """`attach` hands a connection's socket to a transport. The servers' own limits would refuse the newcomer."""
    loop, port = asyncio.get_running_loop(), listener.getsockname()[1]
    most = min(MOST_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] * SHARE_OF_DESCRIPTORS)
    connections: list[Connection] = []
    attaching: set[asyncio.Task[None]] = set()  # The loop holds its tasks only weakly.

    async def attach_or_close(connection: Connection) -> None:
        try:
            await attach(connection)
        except OSError:  # The client left, or does not trust the certificate.
            connection.socket.close()

    while True:
        try:
            end, (address, *_) = await loop.sock_accept(listener)
        except OSError as error:
            if error.errno != errno.ECONNABORTED:
                _log.warning("Port %d cannot take a connection just now: %s.", port, error.strerror)
                await asyncio.sleep(PAUSE_S)
            continue
        for closed in [connection for connection in connections if not connection.is_open]:
            closed.cut()
            connections.remove(closed)
        if len(connections) >= most:
            (spare := _least_needed(connections)).cut()
            _log.warning("Port %d has too many connections, so some from %s are closed.", port, spare.address)
        connections.append(Connection(end, address, patience_s))
        attaching.add(task := loop.create_task(attach_or_close(connections[-1])))
        task.add_done_callback(attaching.discard)
        await asyncio.sleep(0)  # The others are served, and those that were cut are closed, between any two.


def _least_needed(connections: list[Connection]) -> Connection:
    """The stalest of the largest crowd: a flood then pushes out neither another computer nor a polling PLC."""
    crowds = Counter((connection.address, connection.was_answered) for connection in connections)
    return min(connections, key=lambda one: (-crowds[one.address, one.was_answered], one.due_s))
