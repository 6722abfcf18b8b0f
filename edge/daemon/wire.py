"""The messages between the recorder and its writer process."""

import os
from pathlib import Path
from typing import Any

import msgspec

from edge.config.journal import JournalSettings
from edge.terms.records import ModelRecord, Run

HEADER_BYTES = 4


class Opening(msgspec.Struct):
    """The first message to a writer. Entries follow it."""

    settings: JournalSettings
    run: Run
    saved: int
    """How many of the run's entries earlier writers have stored."""
    model: ModelRecord | None


class Receipt(msgspec.Struct):
    saved: int
    problem: str


_encode = msgspec.msgpack.Encoder(enc_hook=bytes).encode


def pack(message: Any) -> bytes:
    body = _encode(message)
    return len(body).to_bytes(HEADER_BYTES) + body


def take_whole(stream: bytearray) -> list[bytes]:
    """Removes the complete messages from the front of `stream`."""
    bodies = []
    while len(stream) >= (end := HEADER_BYTES + int.from_bytes(stream[:HEADER_BYTES])):
        bodies.append(bytes(stream[HEADER_BYTES:end]))
        del stream[:end]
    return bodies


def unpack(body: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(body, type=kind, dec_hook=lambda _, path: Path(os.fsdecode(path)))
