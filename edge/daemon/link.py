"""Whole messages of any size between two processes. Only `send` and `wait_for` ever wait."""

import contextlib
import select
import socket
from collections.abc import Iterator
from typing import Any

import msgspec

HEADER_BYTES = 4
READ_BYTES = 1 << 18

encode = msgspec.msgpack.Encoder(enc_hook=float).encode  # numpy's numbers


class Link:
    """Use one from one thread only."""

    def __init__(self, end: socket.socket, incoming: Any) -> None:
        self._socket = end
        self._decode = msgspec.msgpack.Decoder(incoming).decode
        self._inbox, self._outbox = bytearray(), bytearray()

    def fileno(self) -> int:
        return self._socket.fileno()

    def offer(self, message: object) -> bool:
        """False, and none of it is sent, while an earlier message has yet to find room. Else see `flush`."""
        if not self.flush():
            return False
        self._queue(message)
        self.flush()
        return True

    def flush(self) -> bool:
        """Sends what there is room for of the last message. True once all of it has gone."""
        with contextlib.suppress(BlockingIOError, ConnectionError):
            if self._outbox:
                del self._outbox[: self._socket.send(self._outbox, socket.MSG_DONTWAIT)]
        return not self._outbox

    def send(self, message: object, timeout_s: float | None = None) -> bool:
        """Waits for room. False if the other process has gone, or takes nothing for `timeout_s`."""
        self._queue(message)
        with contextlib.suppress(ConnectionError):
            while self._outbox:
                try:
                    del self._outbox[: self._socket.send(self._outbox, socket.MSG_DONTWAIT)]
                except BlockingIOError:
                    if not select.select([], [self], [], timeout_s)[1]:
                        break
        return not self._outbox

    def receive(self, most: int) -> Iterator[Any]:
        """What has arrived. Raises EOFError when the other process has gone, or has said all."""
        for _ in range(most):
            if (body := self._read()) is None:
                return
            yield self._decode(body)

    def wait_for(self, timeout_s: float | None = None, kind: Any = None) -> Any:
        """The next message, which may be of another `kind` than the rest. Raises as `receive`, or TimeoutError."""
        while (body := self._read()) is None:
            if not select.select([self], [], [], timeout_s)[0]:
                raise TimeoutError
        return msgspec.msgpack.decode(body, type=kind) if kind else self._decode(body)

    def finish(self) -> None:
        """Says that no more will come, once all has gone. The other process can still answer."""
        if self.flush():
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._socket.close()

    def _queue(self, message: object) -> None:
        body = encode(message)
        self._outbox += len(body).to_bytes(HEADER_BYTES)
        self._outbox += body

    def _read(self) -> bytearray | None:
        """Never past the end of one message, so that `select` still tells whether there is another."""
        inbox = self._inbox
        while True:
            length = int.from_bytes(inbox[:HEADER_BYTES]) if len(inbox) >= HEADER_BYTES else 0
            if not (missing := HEADER_BYTES + length - len(inbox)):
                self._inbox = bytearray()
                return inbox[HEADER_BYTES:]
            try:
                piece = self._socket.recv(min(missing, READ_BYTES), socket.MSG_DONTWAIT)
            except BlockingIOError:
                return None
            except ConnectionResetError:
                continue  # It left messages unread. Its own last ones may be still to come.
            if not piece:
                raise EOFError
            inbox += piece
