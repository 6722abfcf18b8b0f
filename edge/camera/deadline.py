"""A deadline for the calls in which a camera's driver can hang."""

import threading
from collections.abc import Callable

from edge.camera.frame import CameraError


def within(timeout_s: float, step: Callable[[], None], verb: str) -> None:
    """Runs a step in a thread that can be left behind, since the driver can hang in any call."""
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            step()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, name=f"camera-{verb}", daemon=True)
    thread.start()
    thread.join(timeout_s)
    if thread.is_alive():
        raise CameraError(
            f"The camera did not {verb} within {timeout_s:g} s. If this repeats, restart the Pi."
        )
    for error in errors:
        if isinstance(error, CameraError):
            raise error
        raise CameraError(
            f"The camera would not {verb} ({error}). Check that no daemon or other program is using it."
        ) from error
