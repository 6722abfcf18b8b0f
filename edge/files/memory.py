"""Turns a lack of memory, however a library words it, into an error that names the picture."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from edge.terms.errors import TilegateError

# OpenCV's allocator, C++'s, OpenCV's bridge to numpy, and the loader of a library. The code of a
# `cv2.error` will not do: it is kept on the class, and is stale after an exception from C++ itself.
_WORDINGS = ("Insufficient memory", "bad_alloc", "numpy array of typenum", "failed to map segment")


def lacks_memory(error: BaseException | None) -> bool:
    if error is None or isinstance(error, TilegateError):
        return False
    told = isinstance(error, MemoryError) or any(wording in str(error) for wording in _WORDINGS)
    return told or lacks_memory(error.__cause__)


@contextmanager
def enough_memory(picture: object) -> Iterator[None]:
    """Goes round all the work on one picture. `picture` names it."""
    try:
        yield
    except Exception as error:
        if not lacks_memory(error):
            raise
        # The frames hold the very arrays that filled the memory, and the next picture needs it.
        traceback.clear_frames(error.__traceback__)
        raise TilegateError(
            f"{picture} needs more memory than is free. Crop or reduce it, or allow more memory."
        ) from error
