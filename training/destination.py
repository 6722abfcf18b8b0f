"""Checks where a result will be written."""

import os
from pathlib import Path

from edge.terms.errors import TilegateError


def check_destination(path: Path, *inputs: Path) -> None:
    """Before minutes of work, not after."""
    if path.is_dir():
        raise TilegateError(f"{path} is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise TilegateError(f"There is no folder {path.parent} to write {path.name} in. Make it first.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise TilegateError(f"{path} is also an input, and would be lost. Name another file to write.")
    if not os.access(path.parent, os.W_OK):
        raise TilegateError(f"{path.parent} may not be written to. Choose another folder.")
