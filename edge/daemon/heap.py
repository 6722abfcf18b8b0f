"""Has the C library keep freed memory for the next frame."""

import contextlib
import ctypes

KEPT_BYTES = 256_000_000
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """By itself glibc hands large arrays back to the kernel, and faulting them in again takes longer than the work."""
    with contextlib.suppress(AttributeError):  # Another C library.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, KEPT_BYTES)
