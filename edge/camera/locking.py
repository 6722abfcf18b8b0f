"""The libcamera controls that hold the picture still, and the check that the camera obeys them."""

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


def unmet_setting(settings: CameraSettings, metadata: dict[str, Any]) -> str:
    """How a frame's metadata departs from the settings, or "". libcamera clamps a value without a word."""
    for control, name, wanted, slack in (
        ("ExposureTime", "exposure_us", settings.exposure_us, _ROW_US),
        ("AnalogueGain", "gain", settings.gain, 0),
    ):
        given = metadata.get(control, wanted)
        if abs(given - wanted) > max(slack, _SLACK * wanted):
            return f"The camera gives {name} = {given:.4g}, not {wanted:g}. Set a value that it can reach."
    period_ns = metadata.get("FrameDuration", settings.period_ns / 1000) * 1000
    if not settings.mode.triggered and abs(period_ns / settings.period_ns - 1) > _SLACK:
        return (
            f"The camera gives {1e9 / period_ns:.1f} frames a second, not {1e9 / settings.period_ns:.1f}. "
            "Set a frame_rate that it can reach."
        )
    return ""
