"""Writes a file whole or not at all, and never over one that would be missed."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from edge.terms.errors import TilegateError


def check_destination(
    path: Path, sort: str, is_that_sort: Callable[[Path], bool], inputs: Iterable[Path | None] = ()
) -> None:
    """Call it before the work. Only an empty file, or an earlier output of the same sort, may be replaced.

    `sort` ends the sentence `... exists and is not ...`, as in `a tilegate model`.
    """
    try:
        if path.is_dir():
            raise TilegateError(f"{path} is a folder. Name a file to write.")
        if not path.parent.is_dir():
            raise TilegateError(f"There is no folder {path.parent} to write {path.name} in. Make it first.")
        if path.exists():
            if any(source and source.exists() and path.samefile(source) for source in inputs):
                raise TilegateError(
                    f"{path} is also an input, and would be lost. Name another file to write."
                )
            if not path.is_file() or (path.stat().st_size and not is_that_sort(path)):
                raise TilegateError(
                    f"{path} exists and is not {sort}, so it is left alone. Name another file to write, or move it."
                )
            if not os.access(path, os.W_OK):
                raise TilegateError(f"{path} is write-protected. Name another file to write.")
        # Only trying tells of a read-only disk, or of a name that is too long for it.
        _draft_of(path).touch()
        _draft_of(path).unlink()
    except OSError as error:
        raise TilegateError(
            f"{path} cannot be written: {error.strerror}. Name another file or folder."
        ) from error


def head_of(path: Path) -> bytes:
    """Enough of a file to tell its sort by."""
    with path.open("rb") as file:
        return file.read(2**16)


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a power cut, `path` holds either its old content or all of the new."""
    draft = _draft_of(path)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.tmp")
