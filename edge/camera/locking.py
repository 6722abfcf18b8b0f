"""The libcamera controls that hold the picture still, and the checks that any camera obeys its settings."""

from typing import Any

from edge.config.camera import CameraSettings

_OFF = _MANUAL = 0
_SLACK = 0.05
_ROW_US = 35
"""Exposure is rounded to whole rows of the sensor, and none takes longer than this."""


def locked_controls(settings: CameraSettings) -> dict[str, Any]:
    period_us = settings.period_ns // 1000
    return {
        "ExposureTime": settings.exposure_us,
        "AnalogueGain": settings.gain,
        "AwbEnable": False,
        "ColourGains": (settings.red_gain, settings.blue_gain),
        "FrameDurationLimits": (period_us, period_us),
        # On a Pi 5 every other mode blends each frame with the one before.
        "NoiseReductionMode": _OFF,
        "AfMode": _MANUAL,
        "LensPosition": settings.lens_position,
    }


def unmet(name: str, given: float, wanted: float, slack: float = 0) -> str:
    """How a camera departs from one setting, or ""."""
    if abs(given - wanted) <= max(slack, _SLACK * wanted):
        return ""
    return f"The camera gives {name} = {given:.4g}, not {wanted:g}. Set a value that it can reach."


def unmet_rate(settings: CameraSettings, period_ns: float) -> str:
    if abs(period_ns / settings.period_ns - 1) <= _SLACK:
        return ""
    return (
        f"The camera gives {1e9 / period_ns:.1f} frames a second, not {1e9 / settings.period_ns:.1f}. "
        "Set a frame_rate that it can reach."
    )


def unmet_setting(settings: CameraSettings, metadata: dict[str, Any]) -> str:
    """How a frame's metadata departs from the settings, or "". libcamera clamps a value without a word."""
    exposure_us, gain = settings.exposure_us, settings.gain
    period_ns = metadata.get("FrameDuration", settings.period_ns / 1000) * 1000
    return (
        unmet("exposure_us", metadata.get("ExposureTime", exposure_us), exposure_us, _ROW_US)
        or unmet("gain", metadata.get("AnalogueGain", gain), gain)
        or ("" if settings.mode.triggered else unmet_rate(settings, period_ns))
    )


def unreachable_setting(settings: CameraSettings, limits: dict[str, Any]) -> str:
    """The same from the controls' ranges, for a triggered camera, which has no frame to show yet."""
    wanted = {"ExposureTime": settings.exposure_us, "AnalogueGain": settings.gain}
    clamped = {
        name: min(max(value, limits[name][0]), limits[name][1])
        for name, value in wanted.items()
        if name in limits
    }
    return unmet_setting(settings, clamped)
