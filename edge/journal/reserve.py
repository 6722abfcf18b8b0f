"""Space that is taken in good time, for records that the database cannot take when the line stops."""

import contextlib
import fcntl
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from edge.terms.records import Run

FILE_NAME = "unsaved-records"
PUT_S = 2.0
HEADER_BYTES = 4
END = bytes(HEADER_BYTES)


class Batch(msgspec.Struct, frozen=True):
    """Records that follow each other in one run. Storing them twice does no harm."""

    run: Run
    first: int
    """How many of the run's records came before."""
    entries: list[bytes]
    """Each an `Entry` in MessagePack."""
    left_out: int = 0
    """How many more found no room."""


class Reserve:
    """A file of batches, each after its length, up to a length of 0. It is written in place."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def make_room(self, size: int) -> None:
        with contextlib.suppress(OSError, AttributeError), self._locked() as file:
            os.posix_fallocate(file.fileno(), 0, min(size, shutil.disk_usage(self.path).free // 2))

    def put(self, batch: Batch) -> bool:
        """All of it or, if there is no room, none."""
        body = msgspec.msgpack.encode(batch)
        with contextlib.suppress(OSError), self._locked() as file:
            end = sum(HEADER_BYTES + len(earlier) for earlier in _bodies(file))
            # The length comes last, so that a power cut leaves no half of a batch.
            for place, content in ((end, END + body + END), (end, len(body).to_bytes(HEADER_BYTES))):
                if os.pwrite(file.fileno(), content, place) < len(content):
                    return False
                os.fsync(file.fileno())
            return True
        return False

    @contextlib.contextmanager
    def taken(self) -> Iterator[list[Batch | None]]:
        """Its batches, with None for a damaged one. Unless the block raises, they are then forgotten."""
        if not self.path.is_file():
            yield []
            return
        with self._locked() as file:
            yield (batches := [_decode(body) for body in _bodies(file)])
            if batches:
                os.pwrite(file.fileno(), END, 0)
                os.fsync(file.fileno())

    @contextlib.contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        with os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file


def put_aside(batch: Batch, reserves: Sequence[Reserve]) -> tuple[str, bool]:
    """Keeps what fits, and a count of the rest. Says what became of them, and whether the first has all.

    Every reserve gets them: one may be on a disk that hangs, and another may not outlast a reboot.
    """
    total, kept = len(batch.entries), dict.fromkeys(reserves, 0)

    def put(reserve: Reserve) -> None:
        count = total
        while not reserve.put(Batch(batch.run, batch.first, batch.entries[:count], total - count)) and count:
            count //= 2
        kept[reserve] = count

    threads = [threading.Thread(target=put, args=[reserve], daemon=True) for reserve in reserves]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(PUT_S)
    best = max(reserves, key=kept.__getitem__)
    words = f"{total} records are not in the journal."
    if kept[best]:
        words += f" {kept[best]} wait in {best.path}, and the next start stores them."
    if kept[best] < total:
        words += f" {total - kept[best]} are lost."
    return words, kept[reserves[0]] == total


def _bodies(file: BinaryIO) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    while length := int.from_bytes(file.read(HEADER_BYTES)):
        yield file.read(min(length, size))


def _decode(body: bytes) -> Batch | None:
    try:
        return msgspec.msgpack.decode(body, type=Batch)
    except ValueError:
        return None
