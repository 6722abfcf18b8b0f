"""Runs the parts of a benchmark as one table."""

import sys
from collections.abc import Callable, Iterator

import cv2

from benchmarks.peer import use_one_core

Row = tuple[str, str, str]


def run_parts(*parts: Callable[[], Iterator[Row]], headings: tuple[str, str]) -> None:
    """Those named on the command line, or all, on one core."""
    use_one_core()
    cv2.setNumThreads(1)
    named = {part.__name__: part for part in parts}
    print(f"| | {headings[0]} | {headings[1]} |\n|---|---|---|")
    for name in sys.argv[1:] or named:
        for row in named[name]():
            print(f"| {' | '.join(row)} |", flush=True)
