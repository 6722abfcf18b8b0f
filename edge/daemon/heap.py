"""Keeps memory ready for frames. Faulting a large one's pages in takes longer than working on it."""

import contextlib
import ctypes

import numpy as np

KEPT_BYTES = 256_000_000
READY_BYTES_A_PX = 8
"""About what a grey frame takes on its way to a verdict."""
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_memory_for(frame_px: int) -> None:
    """By itself, glibc hands each large array back to the kernel."""
    with contextlib.suppress(AttributeError, MemoryError):
        mallopt = ctypes.CDLL(None).mallopt  # Other C libraries may have none.
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, KEPT_BYTES)
        # Touched now, so that the first tiles are as quick as the rest.
        np.ones(min(READY_BYTES_A_PX * frame_px, KEPT_BYTES // 4 * 3), np.uint8)
