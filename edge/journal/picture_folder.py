"""The folder of pictures: gives each a name, and deletes the oldest to stay within the quota."""

import contextlib
import errno
import itertools
import os
import shutil
from pathlib import Path

from edge.config.journal import MB, PICTURES, JournalSettings
from edge.files.writing import write_atomically

PER_FOLDER = 1000
TILE_SUFFIX = "-tile.png"
"""Marks a located, straightened tile. Any other picture is a whole frame."""


class PictureFolder:
    """Names sort by age, whatever the wall clock does. One thread may call `name`, and one `put`."""

    def __init__(self, settings: JournalSettings) -> None:
        self._root = settings.folder / PICTURES
        self._quota_bytes = settings.half_quota_bytes
        self._reserve_bytes = min(100 * MB, self._quota_bytes // 10)
        self._used_bytes = 0
        self._counted = False
        self._oldest: list[Path] = []
        # The last process may have named a picture that it never wrote. No other may get that name.
        self._token = os.urandom(4).hex()
        newest = 0
        with contextlib.suppress(OSError):  # `put` will report it.
            newest = max((int(folder.name) for folder in self._folders()), default=0)
        self._numbers = itertools.count((newest + 1) * PER_FOLDER)

    def name(self, located: bool) -> str:
        folder, number = divmod(next(self._numbers), PER_FOLDER)
        return f"{folder:06}/{number:03}-{self._token}{TILE_SUFFIX if located else '-frame.png'}"

    def put(self, name: str, png: bytes) -> None:
        self._make_room(len(png))
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Records matter more than pictures, so the last of the disk is left to them.
        if shutil.disk_usage(path.parent).free < self._reserve_bytes + len(png):
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        write_atomically(path, png)
        self._used_bytes += _size(path)

    def _folders(self) -> list[Path]:
        return sorted(self._root.glob("[0-9]" * 6 + "/"))

    def _make_room(self, size: int) -> None:
        while self._used_bytes + size > self._quota_bytes or not self._counted:
            if self._oldest and self._oldest[-1].exists():
                freed = _size(self._oldest[-1])
                self._oldest.pop().unlink()
                self._used_bytes -= freed
            elif not self._count():
                return

    def _count(self) -> bool:
        """Looks afresh, since people delete pictures too. False if there are none."""
        self._used_bytes, self._oldest, self._counted = 0, [], True
        for folder in self._folders():
            files = sorted((file for file in folder.iterdir() if file.is_file()), reverse=True)
            self._used_bytes += sum(map(_size, files))
            self._oldest = self._oldest or files
            if not files:
                with contextlib.suppress(OSError):
                    folder.rmdir()
        return bool(self._oldest)


def _size(path: Path) -> int:
    try:
        return path.stat().st_blocks * 512
    except FileNotFoundError:
        return 0
