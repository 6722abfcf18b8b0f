"""One camera with its calibration: the whole way from a frame to a measured tile."""

from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from edge.camera.frame import Identity
from edge.camera.record import CameraRecord, differences
from edge.config.camera import CameraSettings, SizeSettings
from edge.features.kernels import SMALLEST_SIDE
from edge.terms.errors import TilegateError
from edge.vision.belt import BeltLook
from edge.vision.calibration import Calibration, read_calibration
from edge.vision.correction import Correction
from edge.vision.framing import Framing
from edge.vision.locate import locate, locate_on_belt
from edge.vision.located import Located
from edge.vision.presence import BLANK, crosses_tile, is_blank, profile_across
from edge.vision.size import measure

MOST_OFF_SQUARE = 0.05
"""Defects are measured as if pixels were square, and a turned tile must keep its right angles."""


class Optics:
    def __init__(
        self,
        camera: CameraSettings,
        size: SizeSettings | None = None,
        calibration: Calibration | None = None,
        *,
        relit: bool = False,
    ) -> None:
        """`relit` says that the exposure or the gains are not the line's own, at which it was calibrated."""
        self.camera = camera
        self.identity: Identity | None = None
        """Of the camera, once that is open. Only then is a model from another make or sensor refused."""
        self.calibration = calibration = calibration or calibration_of(camera)
        self.correction = Correction(calibration, camera.frame_size[1])
        self.mm_per_px = calibration.mm_per_px or camera.mm_per_px or camera.mm_per_line
        if self.mm_per_px is None and (size or camera.mode.follows_belt):
            raise TilegateError(
                f"{'[size]' if size else camera.mode.name + ' mode'} needs the picture's scale. "
                "Run `tilegate calibrate scale`, or set mm_per_px in [camera]."
            )
        if camera.line_camera:
            _check_line_camera(camera, calibration, self.mm_per_px)
        self._size = size
        self.framing: Framing | None = None
        """Of picture files, as the model in use was trained on them."""
        self._to_mm: np.ndarray | None
        self.set_scale(self.mm_per_px)
        if calibration.lens and not camera.mode.strips:
            self._to_mm = np.array(calibration.lens.to_mm)
        empty = calibration.belt
        # No sum gives its look in another light, since the tone curve is the camera's own.
        if empty and (empty.lighting != camera.lighting if empty.lighting else relit):
            empty = None
        self.belt = BeltLook(empty.colour, empty.spread) if empty else None
        self._empty_profile = np.array([empty.profile], np.uint8) if empty else None

    def set_scale(self, mm_per_px: float | None) -> None:
        self.mm_per_px = mm_per_px
        self._to_mm = np.diag([mm_per_px, self.camera.mm_per_line or mm_per_px, 1]) if mm_per_px else None

    def framed(self, framing: Framing | None) -> Self:
        twin = copy(self)
        twin.framing = framing
        return twin

    @property
    def bits(self) -> int:
        return self.framing.bits if self.framing else 16

    def see(self, pixels: np.ndarray) -> Located:
        """The tile in a frame. It must not pass if there is a `problem`."""
        camera, pixels = self.camera, np.asarray(pixels)
        if camera.calibration and pixels.shape != (*camera.frame_size[::-1], 3)[: 2 + camera.colour]:
            if camera.gives_files:
                return self.see_corrected(pixels)  # No frame, so a tile as `capture` saves it.
            return Located(pixels, "the picture differs in size or colour from the calibrated frame")
        located = self.see_corrected(self.correction.apply(pixels))
        return (
            located
            if self.correction.places is None
            else located._replace(lens_places=self.correction.places)
        )

    def see_corrected(self, picture: np.ndarray, at: float | None = None) -> Located:
        # A file may be cropped to its tile. A plain frame from a camera is an empty belt.
        located = (
            locate(picture, self.framing)
            if self.camera.gives_files
            else locate_on_belt(picture, self.belt, self.camera.sideways, at)
        )
        if not located.problem and min(located.tile.shape[:2]) < SMALLEST_SIDE:
            return located._replace(problem=f"the picture is under {SMALLEST_SIDE} pixels across")
        if not located.problem and is_blank(located.tile):
            return located._replace(problem=BLANK)
        if located.problem or self._to_mm is None:
            return located
        located = located._replace(mm_per_px=self.mm_per_px)
        if located.corners is None:
            problem = "no belt shows to measure the tile against" if self._size else ""
            return located._replace(problem=problem, kind="size")
        size, problem = measure(located.corners, self._to_mm, self._size)
        return located._replace(size=size, problem=problem, kind="size")

    def shows_tile(self, pixels: np.ndarray) -> bool:
        """Whether a tile lies across the middle of an uncorrected frame or strip."""
        return crosses_tile(profile_across(pixels, self.camera.sideways), self._empty_profile)

    @property
    def record(self) -> CameraRecord:
        camera = self.camera
        return CameraRecord(
            **(self.identity._asdict() if self.identity else {}),
            line_scan=camera.mode.strips,
            colour=camera.colour,
            width=camera.width,
            exposure_us=camera.exposure_us,
            gain=float(camera.gain),
            red_gain=float(camera.red_gain),
            blue_gain=float(camera.blue_gain),
            lens_position=float(camera.lens_position),
            mm_per_px=self.mm_per_px,
            flat_field=self.calibration.flat is not None,
            lens_corrected=self.calibration.lens is not None,
        )

    def check_model(self, recorded: dict[str, Any] | None, needs_colour: bool) -> None:
        """Refuses a model trained on tiles that looked otherwise. One with no record of its camera fits."""
        if needs_colour and not self.camera.colour and not self.camera.gives_files:
            raise TilegateError("The model measures colour. Set colour = true in [camera].")
        if recorded is not None and (changes := differences(recorded, self.record)):
            raise TilegateError(
                f"The model does not fit this camera: {'; '.join(changes)}. "
                "Restore those settings, or capture new pictures and train again."
            )


class FileOptics(Optics):
    """For picture files: those of a line's camera or, where none is named, of any."""

    def __init__(
        self, camera: CameraSettings | None = None, size: SizeSettings | None = None, *, relit: bool = False
    ) -> None:
        self._line = Optics(replace(camera, folder="."), size, relit=relit) if camera else None
        # Whatever the line's mode, a file holds a whole picture.
        whole = replace(
            camera or CameraSettings(), folder=".", mode_name="photo-eye", frame_rate=None, exposure_us=1
        )
        super().__init__(whole, size, self._line.calibration if self._line else None, relit=relit)

    def check_model(self, recorded: dict[str, Any] | None, needs_colour: bool) -> None:
        if self._line:
            self._line.check_model(recorded, needs_colour)


def scaled_optics(mm_per_px: float | None, recorded: dict[str, Any] | None) -> FileOptics:
    """For files from any camera, at that scale or else at the one that a model has `recorded`."""
    if mm_per_px is not None and not 0 < mm_per_px <= 100:
        raise TilegateError(
            f"{mm_per_px} is no scale. Give the millimetres that one pixel covers, such as 0.25."
        )
    optics = FileOptics()
    if scale := mm_per_px or (recorded or {}).get("mm_per_px"):
        optics.set_scale(scale)
    return optics


def check_square(mm_per_px: float, mm_per_line: float) -> None:
    if abs(mm_per_line / mm_per_px - 1) > MOST_OFF_SQUARE:
        raise TilegateError(
            f"A pixel is {mm_per_px:.4g} mm across the belt and {mm_per_line:.4g} mm along it. Bring the two "
            f"within {MOST_OFF_SQUARE:.0%}, by the encoder's divider or the camera's height."
        )


def _check_line_camera(camera: CameraSettings, calibration: Calibration, mm_per_px: float | None) -> None:
    assert mm_per_px and camera.mm_per_line
    check_square(mm_per_px, camera.mm_per_line)
    if calibration.lens:
        raise TilegateError(
            f"{camera.calibration} is for an area camera. Remove it, and run `tilegate calibrate` again."
        )


def calibration_of(camera: CameraSettings) -> Calibration:
    """The camera's calibration, which is blank if it names no file."""
    if not camera.calibration:
        return Calibration(width=camera.width, height=camera.height, colour=camera.colour)
    found = read_calibration(Path(camera.calibration))
    if (found.width, found.height, found.colour) != (camera.width, camera.height, camera.colour):
        frames = f"{found.width}x{found.height} in {'colour' if found.colour else 'grey'}"
        raise TilegateError(
            f"{camera.calibration} is for {frames}, unlike [camera]. "
            "Restore those settings, or remove the file and run `tilegate calibrate` again."
        )
    return found
