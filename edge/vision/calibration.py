"""The calibration file: what `tilegate calibrate` has measured of one camera on one line."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from edge.camera.record import CameraRecord
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError
from edge.terms.lots import Profile

FORMAT = 1
MOST_BYTES = 4_000_000
MOST_GAIN = 3.0
PROFILE_SAMPLES = 128

Level = Annotated[int, Meta(ge=0, le=255)]
Gain = Annotated[float, Meta(ge=1, le=MOST_GAIN)]
Row = tuple[float, float, float]


class FlatField(msgspec.Struct, frozen=True):
    columns: Annotated[int, Meta(ge=2)]
    rows: Annotated[int, Meta(ge=2)]
    gains: list[Gain]
    """A coarse grid over the frame, row by row; in colour, B, G and R for each cell."""


class Lens(msgspec.Struct, frozen=True):
    """Radial distortion about the frame's middle, in OpenCV's model with the width for focal length."""

    k1: Annotated[float, Meta(ge=-2, le=2)]
    k2: Annotated[float, Meta(ge=-5, le=5)]
    to_mm: tuple[Row, Row, Row]
    """The homography from undistorted pixels to millimetres on the tile's face."""


class EmptyBelt(msgspec.Struct, frozen=True):
    colour: tuple[Level, ...]
    spread: Level
    profile: Annotated[list[Level], Meta(min_length=PROFILE_SAMPLES, max_length=PROFILE_SAMPLES)]
    """Uncorrected grey levels across the middle of the view, guide rails included."""
    lighting: tuple[float, float, float, float] | None = None
    """The exposure_us, gain, red_gain and blue_gain at which it looked so. The first release kept none."""


class Chart(msgspec.Struct, frozen=True):
    profile: Profile
    camera: CameraRecord
    """It holds for these settings only."""


class Calibration(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    width: int
    height: int
    colour: bool
    mm_per_px: Annotated[float, Meta(gt=0)] | None = None
    lens: Lens | None = None
    belt: EmptyBelt | None = None
    flat: FlatField | None = None
    chart: Chart | None = None

    def __post_init__(self) -> None:
        channels = 3 if self.colour else 1
        if self.flat and len(self.flat.gains) != self.flat.columns * self.flat.rows * channels:
            raise ValueError("the flat field has the wrong number of gains")
        if self.belt and len(self.belt.colour) != channels:
            raise ValueError("the belt's colour has the wrong number of channels")


class _Versioned(msgspec.Struct):
    format: int


def read_calibration(path: Path) -> Calibration:
    remedy = "Restore it, or remove it and run `tilegate calibrate` again."
    if not path.is_file():
        raise TilegateError(f"There is no calibration at {path}. Run `tilegate calibrate`.")
    if path.stat().st_size > MOST_BYTES:
        raise TilegateError(f"{path} is too large to be a calibration. {remedy}")
    try:
        content = path.read_text(encoding="utf-8-sig")
        found = msgspec.json.decode(content, type=_Versioned).format
        if found != FORMAT:
            raise TilegateError(
                f"{path} has format {found}, and this release reads {FORMAT}. Update tilegate."
            )
        return msgspec.json.decode(content, type=Calibration)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TilegateError(f"{path} is not a calibration ({error}). {remedy}") from error


def write_calibration(path: Path, calibration: Calibration) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(calibration), indent=1) + b"\n")
