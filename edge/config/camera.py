"""The `[camera]` and `[size]` sections of the configuration. Needs neither numpy nor OpenCV."""

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edge.config.board import is_pi_5
from edge.config.modes import MODES, Mode, ModeName

Driver = Literal["picamera2", "genicam"]
Travel = Literal["down", "up", "left", "right"]
Pixels = Annotated[int, Meta(ge=16, le=8192, multiple_of=2)]
Gain = Annotated[float, Meta(gt=0, le=32)]
Millimetres = Annotated[float, Meta(gt=0, le=10_000)]
Scale = Annotated[float, Meta(gt=0, le=100)]

# The Global Shutter camera's sensor, an IMX296.
SENSOR_SIZE = (1456, 1088)
ROWS_PER_SECOND = 67_500
BLANK_ROWS = 30

STRIP_ROWS = 96
PI_5_STRIP_ROWS = 272
"""A Pi 5 gives the sensor just four buffers, so only a longer period buys time before a strip is lost."""
GENICAM_FRAME_RATE = 30
GIGE_PIXELS_PER_S = 90e6
"""What gigabit Ethernet carries at 8 bits, with room to spare."""
OWN_CLOCK = "Off"
"""The `trigger_source` of a line camera that times its lines by itself."""
_GENICAM_ONLY = ("device", "pixel_format", "trigger_source", "mm_per_line", "features")


class CameraSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    driver: Driver = "picamera2"
    mode_name: ModeName = msgspec.field(name="mode", default="photo-eye")
    folder: str = ""
    """Pictures to replay in place of a camera."""
    number: Annotated[int, Meta(ge=0, le=7)] = 0
    device: str = ""
    """A GenICam camera's name or address. Left out, the only one that is found."""
    pixel_format: str = ""
    """By its GenICam name. Left out, the smallest that serves."""
    trigger_source: str = ""
    """The input that starts a frame or, in line-scan mode, each line of a line camera."""
    mm_per_line: Scale | None = None
    """The belt's travel from one line of a line camera to the next."""
    features: tuple[str, ...] = ()
    """Further GenICam settings, each as Name=Value, made in this order."""
    width: Pixels = SENSOR_SIZE[0]
    height: Pixels = SENSOR_SIZE[1]
    strip_rows: Annotated[int, Meta(ge=4, le=SENSOR_SIZE[1], multiple_of=4)] = 0
    """In line-scan mode, the rows read from the middle of the sensor, or a line camera's lines to a frame."""
    frame_rate: Annotated[float, Meta(ge=1, le=2000)] | None = None
    """Frames a second. Left out, what suits the driver. A line camera's follows from the belt's speed."""
    colour: bool = False
    exposure_us: Annotated[int, Meta(ge=1, le=1_000_000)] = 500
    gain: Annotated[float, Meta(ge=1, le=32)] = 1.0
    red_gain: Gain = 2.0
    blue_gain: Gain = 2.0
    lens_position: Annotated[float, Meta(ge=0, le=32)] = 2.0
    """For a module with autofocus: one over the distance in metres."""
    travel: Travel = "down"
    """The way that tiles move through the picture."""
    calibration: str = ""
    """The file that `tilegate calibrate` writes."""
    mm_per_px: Scale | None = None
    """The scale, where no calibration gives it."""
    timeout_s: Annotated[float, Meta(ge=0.05, le=60)] = 1.0
    """A frame overdue by this long means that the camera has stalled."""

    def __post_init__(self) -> None:
        if not self.strip_rows:
            msgspec.structs.force_setattr(self, "strip_rows", self._usual_strip_rows())
        if self.mode.strips:
            if self.travel not in ("down", "up"):
                raise ValueError('line-scan needs travel = "down" or "up"; turn the camera a quarter turn')
            if self.width % 4 or self.strip_rows > self.height:
                raise ValueError("line-scan needs a width in steps of 4, and strip_rows within the height")
        self._check_driver()
        if self.line_camera:
            self._check_lines()
        elif self.exposure_us > self.longest_us:
            raise ValueError(
                f"exposure_us is longer than a frame ({self.period_ns // 1000} us); "
                "shorten it or lower frame_rate"
            )

    def _check_driver(self) -> None:
        if self.driver != "genicam":
            if given := [name for name in _GENICAM_ONLY if getattr(self, name)]:
                raise ValueError(f'{given[0]} is for driver = "genicam"; remove it or set the driver')
        elif self.number:
            raise ValueError("number is for picamera2; name a GenICam camera with `device`")
        for feature in self.features:
            if not re.fullmatch(r"\w+=[\w.+-]+", feature):
                raise ValueError(f'write each of `features` as "Name=Value", unlike "{feature}"')

    def _check_lines(self) -> None:
        if self.mm_per_line is None:
            raise ValueError("a line camera needs mm_per_line, the belt's travel from one line to the next")
        if self.frame_rate and self.exposure_us > self.longest_us:
            raise ValueError(
                f"exposure_us is longer than a line at speed_mm_s ({self.longest_us:.0f} us); "
                "shorten it or slow the belt"
            )

    def _usual_strip_rows(self) -> int:
        if self.driver != "picamera2":
            return STRIP_ROWS
        # A given frame_rate sets the period itself, and may be beyond taller strips.
        if self.mode.strips and not self.folder and self.frame_rate is None and is_pi_5():
            return min(PI_5_STRIP_ROWS, self.height // 4 * 4)
        return STRIP_ROWS

    @property
    def mode(self) -> Mode:
        return MODES[self.mode_name]

    @property
    def line_camera(self) -> bool:
        """Its sensor is one row, so each line of a frame shows the belt a step further on."""
        return self.mode.strips and bool(self.trigger_source) and not self.folder

    @property
    def belt_clocked(self) -> bool:
        return self.line_camera and self.trigger_source != OWN_CLOCK

    @property
    def gives_files(self) -> bool:
        """Frames are a folder's pictures as they are, of any size and perhaps cropped."""
        return bool(self.folder) and not self.mode.follows_belt

    @property
    def longest_us(self) -> float:
        """Of an exposure."""
        return self.period_ns / 1000 / (self.strip_rows if self.line_camera else 1)

    @property
    def has_one_shot(self) -> bool:
        """That part times the exposure, whatever `exposure_us` says."""
        return self.driver == "picamera2" and self.mode.triggered and not self.folder

    @property
    def lighting(self) -> tuple[float, float, float, float]:
        """The settings that decide how light the belt looks."""
        return self.exposure_us, self.gain, self.red_gain, self.blue_gain

    @property
    def sideways(self) -> bool:
        return self.travel in ("left", "right")

    @property
    def frame_size(self) -> tuple[int, int]:
        """Width and height of one frame, or of one strip."""
        return self.width, self.strip_rows if self.mode.strips else self.height

    @property
    def period_ns(self) -> int:
        usual = ROWS_PER_SECOND / (self.frame_size[1] + BLANK_ROWS)
        if self.driver == "genicam" and not self.mode.strips:
            usual = min(GENICAM_FRAME_RATE, GIGE_PIXELS_PER_S / (self.width * self.height))
        return round(1e9 / (self.frame_rate or usual))


class SizeSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a tile must measure. It may lie either way round on the belt."""

    width_mm: Millimetres
    length_mm: Millimetres
    tolerance_mm: Millimetres = 2.0
    """How far any side may be from its length."""
    squareness_mm: Millimetres | None = None
    """How much the two diagonals may differ."""
