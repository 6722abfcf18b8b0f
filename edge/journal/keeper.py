"""The vision process's end of the journal: chooses which pictures to keep, and saves them on a thread."""

import contextlib
import os
import queue
import sys
import threading
import time
from typing import Self

import cv2
import numpy as np

from edge.config.journal import MB, JournalSettings
from edge.journal.picture_folder import PictureFolder
from edge.terms.verdict import Verdict

QUEUE_BYTES = 12 * MB
BURST_S = 1800
"""The allowance saves up for this long, so that a run of rejects can spend it at once."""
FILE_BYTES = 16_000
"""Roughly what the file system writes for each file, beside its content."""
CORE_SHARE = 1 / 3
NICENESS, LARGE_VALUES = 10, 8_000_000
"""So large a picture takes as long to compress as five take to judge. Smaller ones would only be lost by waiting."""
RETRY_S = 1.0
CLOSE_S = 2.0


class PictureKeeper:
    def __init__(self, settings: JournalSettings) -> None:
        self.problem = ""
        """What is wrong and its remedy, or an empty string."""
        self._settings = settings
        self._folder = PictureFolder(settings)
        self._passes = 0
        self._bytes_per_s = settings.picture_mb_per_hour * MB / 3600
        self._paid_until_s = time.monotonic()
        """When the hourly allowance will have covered every picture saved so far."""
        self._queue: queue.SimpleQueue[tuple[str, np.ndarray] | None] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # Each is changed by one thread only.
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="pictures", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def keep(
        self, pixels: np.ndarray, verdict: Verdict, *, located: bool = True, doubtful: bool = False
    ) -> str:
        """The picture's name, or an empty string if it is not kept. Never waits.

        `pixels` is what the inspector was given: by `judge` if `located`, else by `inspect`.
        """
        share = 1.0
        if not (verdict.reject or doubtful):
            every = self._settings.pass_picture_every
            self._passes += 1
            if not every or (self._passes - 1) % every:
                return ""
            share = 0.5  # Good tiles never use up what the rejects need.
        queued = self._bytes_in - self._bytes_out
        crowded = queued and queued + pixels.nbytes > QUEUE_BYTES * share
        spent = not self._bytes_per_s or self._paid_until_s - time.monotonic() > BURST_S * share
        if crowded or spent or self.problem or not pixels.size:
            return ""
        name = self._folder.name(located)
        self._bytes_in += pixels.nbytes
        self._queue.put((name, pixels.copy()))  # The camera reuses its buffers.
        return name

    def close(self) -> None:
        self._closing.set()
        self._queue.put(None)
        self._thread.join(CLOSE_S)

    def _work(self) -> None:
        try:
            self._save_all()
        except Exception as error:
            self.problem = f"Pictures are no longer saved: {error!r}. Restart tilegate."
            raise

    def _save_all(self) -> None:
        gives_way = sys.platform == "linux"  # Elsewhere `nice` would slow the whole process.
        while job := self._queue.get():
            name, pixels = job
            if gives_way and pixels.size >= LARGE_VALUES:
                gives_way = False
                with contextlib.suppress(OSError):
                    os.nice(NICENESS)
            began_s = time.thread_time()
            # Lossless, or replay would judge other pixels than the line did.
            png = cv2.imencode(".png", pixels)[1].tobytes()
            rest_s = (time.thread_time() - began_s) * (1 / CORE_SHARE - 1)
            cost_s = (len(png) + FILE_BYTES) / self._bytes_per_s
            self._paid_until_s = max(self._paid_until_s, time.monotonic()) + cost_s
            self._save(name, png)
            self._bytes_out += pixels.nbytes
            del job, pixels, png
            self._closing.wait(rest_s)

    def _save(self, name: str, png: bytes) -> None:
        while True:
            try:
                self._folder.put(name, png)
            except OSError as error:
                self.problem = (
                    f"Pictures cannot be saved in {self._settings.folder}: {error.strerror}. "
                    "Free some space, lower quota_mb, or check the folder's rights."
                )
                if not self._closing.wait(RETRY_S):
                    continue
            else:
                self.problem = ""
            return
