"""`camera.json`: the record of the camera that took a folder's pictures, which a model then carries."""

import math
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError

FILE_NAME = "camera.json"
FORMAT = 1
_SLACK = 0.02


class CameraRecord(msgspec.Struct, frozen=True, kw_only=True):
    """Whatever changes how a tile looks. How a frame was triggered does not."""

    format: int = FORMAT
    make: str | UnsetType = UNSET
    """With `sensor`, unset for a folder, in the first release's records, and until the camera is open."""
    sensor: str | UnsetType = UNSET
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


def read_record(folder: Path) -> CameraRecord | None:
    """None if the folder has no record, as with pictures that `capture` did not take."""
    path = folder / FILE_NAME
    try:
        stored = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError) as error:
        raise _damaged(str(path), error) from error
    return as_record(stored, str(path))


def write_record(folder: Path, record: CameraRecord) -> None:
    """Leaves an earlier record as it is, so that small differences cannot add up. `check_folder` first."""
    if not (path := folder / FILE_NAME).exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def check_folder(folder: Path, record: CameraRecord, remedy: str) -> None:
    """Refuses to mix pictures taken as `record` says with the folder's, if those were taken otherwise."""
    if (earlier := read_record(folder)) and (changes := differences(earlier, record)):
        raise TilegateError(f"The pictures in {folder} were taken otherwise: {'; '.join(changes)}. {remedy}")


def as_record(stored: dict[str, Any], source: str = "The camera record") -> CameraRecord:
    """From the plain form in which a model holds it. `msgspec.to_builtins` is the way back."""
    if isinstance(found := stored.get("format"), int) and found != FORMAT:
        raise TilegateError(
            f"{source} has format {found}, and this release reads {FORMAT}. "
            "Update tilegate, or capture the pictures again."
        )
    try:
        return msgspec.convert(stored, CameraRecord)
    except msgspec.ValidationError as error:
        raise _damaged(source, error) from error


def differences(earlier: CameraRecord | dict[str, Any], camera: CameraRecord) -> list[str]:
    """Each way in which `camera` differs from an earlier record, which may be in a model's plain form."""
    if isinstance(earlier, dict):
        earlier = as_record(earlier)
    pairs = ((name, getattr(earlier, name), getattr(camera, name)) for name in CameraRecord.__struct_fields__)
    return [
        f"{name} was {_spelt(was)} and is now {_spelt(now)}"
        for name, was, now in pairs
        if not {was, now} & {None, UNSET} and not _alike(was, now)
    ]


def _alike(was: Any, now: Any) -> bool:
    return math.isclose(was, now, rel_tol=_SLACK) if type(now) is float else bool(was == now)


def _damaged(source: str, error: Exception) -> TilegateError:
    return TilegateError(
        f"{source} is damaged ({error}). Restore it, or capture the pictures again into a new folder."
    )


def _spelt(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"
