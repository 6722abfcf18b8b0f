"""Which Raspberry Pi this is, where the camera's settings depend on it."""

from pathlib import Path

COMPATIBLE = Path("/proc/device-tree/compatible")


def is_pi_5() -> bool:
    """A Compute Module 5 and a Pi 500 have the same chip, and count too."""
    return COMPATIBLE.exists() and b"bcm2712" in COMPATIBLE.read_bytes()
