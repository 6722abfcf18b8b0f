"""Hands each loaded model to the journal's writer, since its own file may be replaced at any moment."""

import contextlib
import threading
from pathlib import Path

from edge.config.journal import JournalSettings
from edge.files.writing import write_atomically

FOLDER = "loaded-models"
SUFFIX = ".tilegate"
WAIT_S = 1.0
RETRY_S = 1.0


class ModelCopies:
    """They go by way of the disk, because the controller has no time to pass on megabytes."""

    def __init__(self, settings: JournalSettings) -> None:
        self._folder = settings.folder / FOLDER
        self._closing = threading.Event()

    def keep(self, model: str, bundle: bytes) -> None:
        """Waits a moment at most. On a full or hung disk the copy is held until it can be written."""
        saving = threading.Thread(target=self._save, args=[model, bundle], name="model copy", daemon=True)
        saving.start()
        saving.join(WAIT_S)

    def close(self) -> None:
        self._closing.set()

    def _save(self, model: str, bundle: bytes) -> None:
        while not self._closing.is_set():
            with contextlib.suppress(OSError):  # The writer raises the alarm for this disk.
                self._folder.mkdir(parents=True, exist_ok=True)
                write_atomically(self._folder / (model + SUFFIX), bundle)
                return
            self._closing.wait(RETRY_S)


def find_copies(settings: JournalSettings) -> dict[str, Path]:
    """By the model's id."""
    return {path.stem: path for path in (settings.folder / FOLDER).glob(f"*{SUFFIX}")}
