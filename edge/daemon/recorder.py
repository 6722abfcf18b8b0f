"""The controller's end of the journal. It has no thread, and waits for neither the disk nor the writer."""

import contextlib
import fcntl
import os
import subprocess
import sys
import time
from collections import deque
from typing import Any, Self

import msgspec

from edge.config.journal import MB, JournalSettings
from edge.daemon import wire
from edge.terms.records import EventRecord, ModelRecord, Record, Run, TileRecord

BACKLOG_BYTES = 8 * MB
"""Unsaved records are held up to this size. Past it new tiles are counted, and not recorded."""
EVENT_RESERVE_BYTES = MB // 2
PIPE_BYTES = 1 << 20
SEND_MESSAGES = 100
SILENCE_S = 15.0
RESTART_S = 1.0
CLOSE_S = 3.0
CLOCK_SLIP_NS = 50_000_000
CLOCK_JUMP_NS = 2_000_000_000


class Recorder:
    """Keeps each record until the writer confirms it, so a writer that dies loses none."""

    def __init__(self, settings: JournalSettings, rules: Any = None) -> None:
        self._settings = settings
        self._run = Run(os.urandom(8).hex(), time.time_ns() // 1_000_000, msgspec.json.encode(rules).decode())
        self._sent: deque[bytes] = deque()
        self._unsent: deque[bytes] = deque()
        self._outbox = b""
        self._backlog_bytes = 0
        self._saved = 0
        self._lost = 0
        self._model: ModelRecord | None = None
        self._problem = ""
        self._offset_ns = _clock_offset_ns()
        self._writer: subprocess.Popen[bytes] | None = None
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def record(self, record: Record) -> None:
        self._follow_clock()
        if isinstance(record, ModelRecord) and not record.shadow:
            self._model = record
        self._queue(record)
        self._send()

    def poll(self) -> str:
        """Call a few times a second. Says what is wrong and its remedy, or returns an empty string."""
        if self._writer:
            self._listen()
        elif time.monotonic() - self._started_s > RESTART_S:
            self._start()
        if self._backlog_bytes < BACKLOG_BYTES // 2:
            self._note_losses()
        self._send()
        if time.monotonic() - self._heard_s > self._settings.commit_s + SILENCE_S:
            return f"The disk that holds {self._settings.folder} does not answer. Check the card."
        return self._problem or ("Tiles come faster than the journal's disk can take." if self._lost else "")

    def close(self) -> None:
        """Waits up to CLOSE_S for the last commit. A slower writer finishes by itself."""
        deadline_s = time.monotonic() + CLOSE_S
        self._note_losses()
        self.poll()
        while (self._unsent or self._outbox) and time.monotonic() < deadline_s:
            time.sleep(0.001)
            self.poll()
        if writer := self._writer:
            self._hang_up()
            with contextlib.suppress(subprocess.TimeoutExpired):
                writer.wait(deadline_s - time.monotonic())

    @property
    def run(self) -> str:
        return self._run.token

    @property
    def unsaved(self) -> int:
        return len(self._sent) + len(self._unsent)

    @property
    def writer_pid(self) -> int | None:
        return self._writer.pid if self._writer else None

    def _queue(self, record: Record) -> None:
        room = BACKLOG_BYTES + (0 if isinstance(record, TileRecord) else EVENT_RESERVE_BYTES)
        try:
            message = wire.pack((int(record.at_ns + self._offset_ns) // 1_000_000, record))
        except (TypeError, ValueError, OverflowError):
            message = b""  # Not even a malformed record may stop the line.
        if message and self._backlog_bytes + len(message) <= room:
            self._unsent.append(message)
            self._backlog_bytes += len(message)
        else:
            self._lost += 1

    def _note(self, name: str, detail: str) -> None:
        self._queue(EventRecord(at_ns=time.monotonic_ns(), kind="journal", name=name, detail=detail))

    def _note_losses(self) -> None:
        if lost := self._lost:
            self._lost = 0
            self._note("records lost", f"{lost} records could not be stored. Sorting went on.")

    def _follow_clock(self) -> None:
        # Twice, because a pause between reading the two clocks would look like a jump.
        if abs(_clock_offset_ns() - self._offset_ns) < CLOCK_SLIP_NS:
            return
        before_ns, self._offset_ns = self._offset_ns, _clock_offset_ns()
        if abs(jump_ns := self._offset_ns - before_ns) > CLOCK_JUMP_NS:
            self._note("clock set", f"The wall clock jumped by {jump_ns / 1e9:+.0f} s.")

    def _start(self) -> None:
        self._started_s = self._heard_s = time.monotonic()
        try:
            self._writer = subprocess.Popen(
                [sys.executable, "-P", "-m", "edge.daemon.writer"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the controller, which then closes the pipe.
            )
        except OSError as error:
            self._problem = f"The journal's writer cannot start: {error.strerror}. Check the free memory."
            return
        assert self._writer.stdin and self._writer.stdout
        self._to_writer, self._from_writer = self._writer.stdin, self._writer.stdout
        for pipe in (self._to_writer, self._from_writer):
            os.set_blocking(pipe.fileno(), False)
        with contextlib.suppress(OSError, AttributeError):  # The usual 64 kB will do.
            fcntl.fcntl(self._to_writer, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self._inbox = bytearray()
        self._outbox = wire.pack(wire.Opening(self._settings, self._run, self._saved, self._model))
        self._send()

    def _hang_up(self) -> None:
        self._to_writer.close()
        self._from_writer.close()
        self._writer = None
        self._outbox = b""
        # What was not confirmed goes to the next writer again.
        self._sent.extend(self._unsent)
        self._sent, self._unsent = deque(), self._sent

    def _send(self) -> None:
        """Writes what the pipe will take, and no more than a moment's work."""
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            for _ in range(SEND_MESSAGES):
                if not self._writer or not (self._outbox or self._unsent):
                    return
                if not self._outbox:
                    self._outbox = self._unsent.popleft()
                    self._sent.append(self._outbox)
                self._outbox = self._outbox[os.write(self._to_writer.fileno(), self._outbox) :]

    def _listen(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._inbox += os.read(self._from_writer.fileno(), 1 << 16)
        for body in wire.take_whole(self._inbox):
            receipt: wire.Receipt = wire.unpack(body, wire.Receipt)
            for _ in range(receipt.saved - self._saved):
                self._backlog_bytes -= len(self._sent.popleft())
            self._saved, self._problem, self._heard_s = receipt.saved, receipt.problem, time.monotonic()
        if self._writer and self._writer.poll() is not None:
            self._hang_up()
            self._problem = "The journal's writer stopped and is being restarted. See the system log."


def _clock_offset_ns() -> int:
    return time.time_ns() - time.monotonic_ns()
