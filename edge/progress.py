"""Progress bars, for anything that takes over a second."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], doing: str, total: int | None = None, unit: str = "tile") -> Iterable[T]:
    """On stderr. A log gets fewer updates than a terminal."""
    interval_s = 0.1 if sys.stderr.isatty() else 5
    return tqdm(items, desc=doing, total=total, unit=unit, delay=1, mininterval=interval_s, leave=False)
