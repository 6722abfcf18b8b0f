"""A frame, and what every camera offers."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

from edge.terms.errors import TilegateError

if TYPE_CHECKING:
    import numpy as np


class CameraError(TilegateError):
    """The camera would not open, or has stopped. Close it and open another."""


class Frame(NamedTuple):
    pixels: np.ndarray
    """uint8, (h, w) or (h, w, 3) in B, G, R order. Never overwritten; treat it as read-only.

    Unless the mode follows the belt, it may be a `formats.Undeveloped`: slice it, or take `np.asarray`.
    """
    start_ns: int
    """When the exposure began, or a line camera's first, on the clock of `time.monotonic_ns`."""
    end_ns: int
    after_gap: bool = False
    """At least one frame was lost just before this one."""

    @property
    def middle_ns(self) -> int:
        return (self.start_ns + self.end_ns) // 2


class Identity(NamedTuple):
    make: str
    sensor: str


class Camera(Protocol):
    @property
    def identity(self) -> Identity | None:
        """None for a folder, whose pictures may be from any camera."""

    def read(self, timeout_s: float) -> list[Frame]:
        """Every frame since the last call, oldest first, waiting at most `timeout_s` for one.

        Raises CameraError once frames are overdue by the settings' `timeout_s`.
        """

    def expect(self, at_ns: int) -> None:
        """Says that a tile is due at `at_ns`: its middle in view or, in line-scan mode, its leading edge.

        A triggered camera then owes a frame, and a folder shows its next picture.
        """

    def close(self) -> None:
        """Returns within seconds even if the driver hangs; the process must then end by `os._exit`."""
