"""What a model records of the camera that took its pictures, and the check that it fits another."""

import math
from typing import Any

import msgspec

from edge.terms.errors import TilegateError

FILE_NAME = "camera.json"
FORMAT = 1
_SLACK = 0.02


class CameraRecord(msgspec.Struct, frozen=True, kw_only=True):
    """Whatever changes how a tile looks. How a frame was triggered does not."""

    format: int = FORMAT
    line_scan: bool
    colour: bool
    width: int
    exposure_us: int
    gain: float
    red_gain: float
    blue_gain: float
    lens_position: float
    mm_per_px: float | None
    flat_field: bool
    lens_corrected: bool


def differences(recorded: dict[str, Any], camera: CameraRecord) -> list[str]:
    """Each way in which `camera` differs from a stored record."""
    if recorded.get("format") != FORMAT:
        raise TilegateError(
            f"The camera record has format {recorded.get('format')!r}, and this release reads {FORMAT}. "
            "Update tilegate, or capture the pictures again."
        )
    try:
        earlier = msgspec.convert(recorded, CameraRecord)
    except msgspec.ValidationError as error:
        raise TilegateError(f"The camera record is damaged ({error}). Capture the pictures again.") from error
    pairs = ((name, getattr(earlier, name), getattr(camera, name)) for name in CameraRecord.__struct_fields__)
    return [
        f"{name} was {_spelt(was)} and is now {_spelt(now)}"
        for name, was, now in pairs
        if None not in (was, now) and not math.isclose(was, now, rel_tol=_SLACK if type(now) is float else 0)
    ]


def _spelt(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"
