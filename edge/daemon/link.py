"""Whole messages between two processes, over a socket that never makes the sender wait."""

import socket
from collections.abc import Iterator
from typing import Any

import msgspec

MAX_BYTES = 65_536


class Link:
    def __init__(self, end: socket.socket, incoming: Any) -> None:
        self.socket = end
        self._encode = msgspec.msgpack.Encoder(enc_hook=float).encode  # numpy's numbers
        self._decode = msgspec.msgpack.Decoder(incoming).decode

    def send(self, message: msgspec.Struct, *, wait: bool = False) -> None:
        """Unless told to wait, drops what the other end has no room for. Its tiles are then rejected."""
        try:
            self.socket.send(self._encode(message), 0 if wait else socket.MSG_DONTWAIT)
        except (BlockingIOError, ConnectionError):
            return

    def receive(self, most: int) -> Iterator[Any]:
        """What has arrived. Raises EOFError when the other process has gone."""
        for _ in range(most):
            try:
                packet = self.socket.recv(MAX_BYTES, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            except ConnectionResetError:
                continue  # It left messages unread. Its own last ones are still to come.
            if not packet:
                raise EOFError
            yield self._decode(packet)
