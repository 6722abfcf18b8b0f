"""The steps in which something is laid under the camera. Each returns what it found, in words."""

import time
from contextlib import closing

import cv2
import numpy as np
from msgspec.structs import replace

from edge.calibrate.chart import fit_chart
from edge.calibrate.files import LineFiles
from edge.calibrate.fits import fit_belt, fit_flat, fit_lens, fit_line_scales, fit_scale
from edge.calibrate.prompts import ask, ask_mm
from edge.calibrate.scan import scan
from edge.calibrate.sensors import Sensors
from edge.config.camera import OWN_CLOCK, CameraSettings
from edge.station.opener import open_camera
from edge.station.optics import Optics, check_square
from edge.terms.errors import TilegateError
from edge.vision.calibration import Chart
from edge.vision.correction import Correction
from edge.vision.locate import locate_on_belt

FRAMES = 8
TIMEOUT_S = 30


def flat(files: LineFiles) -> str:
    ask("Cover the whole view with a clean, plain, matt sheet, at the height of a tile's face. Enter:")
    camera = files.config.camera
    found = fit_flat(photograph(camera), camera.frame_size[1])
    again = " That changes colours, so repeat the step `colour`." if files.calibration.chart else ""
    files.save_calibration(flat=found, chart=None)
    return f"The dimmest part of the view gets {1 / max(found.gains):.0%} of the light, and is now corrected.{again}"


def lens(files: LineFiles) -> str:
    if files.config.camera.line_camera:
        return "Not for a line camera, whose lens is taken to be free of distortion."
    square_mm = ask_mm("Lay a flat chessboard on a tile, filling the view. The side of one square")
    found, mm_per_px = fit_lens(photograph(files.config.camera), square_mm)
    files.save_calibration(lens=found, mm_per_px=mm_per_px)
    return f"The lens has k1 = {found.k1:.3f} and k2 = {found.k2:.3f}. A pixel is {mm_per_px:.4f} mm."


def scale(files: LineFiles, sensors: Sensors) -> str:
    if files.config.camera.line_camera:
        return _line_scales(files, sensors)
    size, length_mm = files.config.size, files.config.belt.tile_length_mm
    sides_mm = (
        ask_mm(
            "Lay a good tile in the middle of the view. Its length", size.length_mm if size else length_mm
        ),
        ask_mm("Its width", size.width_mm if size else length_mm),
    )
    calibration = files.calibration
    mm_per_px = fit_scale(locate_on_belt(_corrected(files)), sides_mm)
    known = calibration.lens
    if known and calibration.mm_per_px:
        # The tile outranks the chessboard, whose thickness brought it nearer to the camera.
        ratio = mm_per_px / calibration.mm_per_px
        x, y = (tuple(ratio * term for term in row) for row in known.to_mm[:2])
        known = replace(known, to_mm=(x, y, known.to_mm[2]))
    files.save_calibration(mm_per_px=mm_per_px, lens=known)
    return f"A pixel is {mm_per_px:.4f} mm, and the view is {mm_per_px * calibration.width:.0f} mm wide."


def _line_scales(files: LineFiles, sensors: Sensors) -> str:
    size, usual_mm = files.config.size, files.config.belt.tile_length_mm
    length_mm = ask_mm(
        "Lay a good tile square on the belt, before the camera. Its side along the belt", usual_mm
    )
    sides_mm = (size.width_mm, size.length_mm) if size else (length_mm,)
    width_mm = ask_mm("Its side across", max(sides_mm, key=lambda side_mm: abs(side_mm - length_mm)))
    mm_per_px, mm_per_line = fit_line_scales(locate_on_belt(scan(files, sensors)), length_mm, width_mm)
    check_square(mm_per_px, mm_per_line)
    files.save_settings({("camera", "mm_per_line"): float(f"{mm_per_line:.5g}")})
    files.save_calibration(mm_per_px=mm_per_px)
    return f"A pixel is {mm_per_px:.4f} mm across the belt, and a line {mm_per_line:.4f} mm along it."


def belt(files: LineFiles) -> str:
    ask("Clear the belt under the camera. Enter:")
    camera = files.config.camera
    rows = camera.frame_size[1]
    raw = photograph(camera)[(camera.height - rows) // 2 :][:rows]
    found = fit_belt(raw, Correction(files.calibration, rows).apply(raw), camera.sideways)
    files.save_calibration(belt=replace(found, lighting=camera.lighting))
    return f"The empty belt reads {', '.join(map(str, found.colour))} out of 255."


def colour(files: LineFiles, sensors: Sensors) -> str:
    camera, calibration = files.config.camera, files.calibration
    if not camera.colour:
        return "A grey camera has no colours to calibrate."
    where = "before the camera" if camera.line_camera else "in the middle of the view"
    ask(f"Only for shade lots. Lay a ColorChecker Classic on a tile, {where}. Enter:")
    fit = fit_chart(scan(files, sensors) if camera.line_camera else _corrected(files))
    # Only the chart's settings matter here, and a missing scale is not one of them.
    record = Optics(
        replace(camera, mm_per_px=camera.mm_per_px or camera.mm_per_line or 1.0), None, calibration
    ).record
    files.save_calibration(chart=Chart(fit.profile, replace(record, mm_per_px=None)))
    return f"{fit.words} Give `tilegate shade` the option --calibration {files.calibration_path}."


def _corrected(files: LineFiles) -> np.ndarray:
    return Correction(files.calibration, files.calibration.height).apply(photograph(files.config.camera))


def photograph(settings: CameraSettings) -> np.ndarray:
    """The whole frame, in any mode. Several are averaged, unless each needs a trigger or is a file."""
    shape = (settings.height, settings.width, 3)[: 2 + settings.colour]
    if settings.line_camera:
        # The belt stands, so the camera times its own lines. They all show one row, which fills the frame.
        return np.resize(_mean_frame(replace(settings, trigger_source=OWN_CLOCK)), shape)
    if settings.mode.follows_belt:
        rate = None if settings.mode.strips else settings.frame_rate
        settings = replace(settings, mode_name="photo-eye", frame_rate=rate)
    picture = _mean_frame(settings)
    if picture.shape != shape:
        raise TilegateError("The picture is not of the width, height and colour in [camera]. Correct them.")
    return picture


def _mean_frame(settings: CameraSettings) -> np.ndarray:
    triggered = settings.mode.triggered and not settings.folder
    wanted = 1 if triggered or settings.folder else FRAMES
    frames: list[np.ndarray] = []
    with closing(open_camera(settings)) as camera:
        if triggered:
            print("  Now fire the camera's trigger once.")
        else:
            camera.expect(time.monotonic_ns())
        deadline = time.monotonic() + TIMEOUT_S
        while len(frames) < wanted:
            if time.monotonic() > deadline:
                raise TilegateError(f"No frame came in {TIMEOUT_S} s. Check the camera and its trigger.")
            frames += [frame.pixels for frame in camera.read(0.2)]
    total = np.zeros(frames[0].shape, np.uint16)
    for pixels in frames[:wanted]:
        total += np.asarray(pixels)
    return cv2.convertScaleAbs(total, alpha=1 / wanted)
