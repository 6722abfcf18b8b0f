"""Times locating, correcting and stitching on synthetic tiles, beside the usual OpenCV recipes.

python -m benchmarks.seeing
"""

import statistics
import time
from collections.abc import Callable

import cv2
import numpy as np

from edge.calibrate.fits import fit_flat
from edge.camera.frame import Frame
from edge.config.camera import CameraSettings
from edge.sim.tiles import draw_tile, on_belt
from edge.station.finder import Finder
from edge.station.optics import Optics
from edge.station.stitch import Stitcher
from edge.vision.calibration import Calibration, Lens
from edge.vision.locate import locate

FRAME = (1456, 1088)
TILE = (900, 900)
PITCH_PX = 1200
STEP_PX = 9.3


def median_ms(work: Callable[..., object], *arguments: object) -> float:
    times = []
    for _ in range(100):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def usual_locate(picture: np.ndarray) -> np.ndarray:
    """Otsu's threshold, the largest contour, its least rectangle, and a warp."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    _, mask = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    middle, (width, height), degrees = cv2.minAreaRect(max(contours, key=cv2.contourArea))
    warp = cv2.getRotationMatrix2D(middle, degrees, 1)
    warp[:, 2] += np.array([width, height]) / 2 - middle
    return cv2.warpAffine(picture, warp, (round(width), round(height)))


def grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def time_locate(rng: np.random.Generator) -> None:
    tile = draw_tile("good", rng, TILE)
    taper = np.array([[1, 0, 0], [0, 1, 0], [0, 1e-5, 1]])
    pictures = {f"turned {turn:g} degrees": on_belt(tile, FRAME, rng, turn_deg=turn) for turn in (0, 0.5, 8)}
    pictures["tapered by tilt"] = cv2.warpPerspective(pictures["turned 0 degrees"], taper, FRAME)
    pictures["12 megapixels, turned"] = cv2.resize(pictures["turned 8 degrees"], (4000, 3000))
    print(f"{'locate':24}{'grey ms':>9}{'usual':>8}{'ratio':>8}{'colour ms':>12}{'usual':>8}{'ratio':>8}")
    cropped = draw_tile("good", rng)
    print(
        f"{'cropped, 256x256':21}{median_ms(locate, grey(cropped)):12.3f}{median_ms(locate, cropped):28.3f}"
    )
    for name, picture in pictures.items():
        line = f"{name:21}"
        for pixels in (grey(picture), picture):
            assert not locate(pixels).problem
            ours, usual = median_ms(locate, pixels), median_ms(usual_locate, pixels)
            line += f"{ours:12.3f}{usual:8.2f}{usual / ours:7.1f}x"
        print(line)


def calibrations() -> dict[str, Calibration]:
    width, height = FRAME
    sheet = np.tile(np.linspace(180, 220, width).astype(np.uint8), (height, 1))
    # The frames are drawn undistorted, so the lens is all but perfect. Correcting it costs the same.
    flat, lens = fit_flat(sheet, height), Lens(-1e-4, 0, ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    return {
        "uncorrected": Calibration(width=width, height=height, colour=False, mm_per_px=1),
        "flat field": Calibration(width=width, height=height, colour=False, mm_per_px=1, flat=flat),
        "flat field and lens": Calibration(
            width=width, height=height, colour=False, mm_per_px=1, flat=flat, lens=lens
        ),
    }


def stitching_share(belt: np.ndarray, calibration: Calibration) -> float:
    """The share of a core that stitching, the glance at each strip and locating each tile take."""
    settings = CameraSettings(mode_name="line-scan", travel="up")
    optics = Optics(settings, calibration=calibration)
    stitcher = Stitcher(optics, 2 * PITCH_PX)
    loop = np.concatenate([belt[-48:], belt, belt[:49]])
    lead, strips = PITCH_PX + (PITCH_PX - TILE[1]) / 2, 5000
    start = time.process_time()
    for number in range(strips):
        position = number * STEP_PX
        top = round(position) % PITCH_PX
        frame = Frame(loop[top : top + 96].copy(), 0, 0)
        optics.shows_tile(frame.pixels)
        stitcher.add(frame, position)
        if stitcher.ready(lead + TILE[1]):
            assert not stitcher.see(lead, lead + TILE[1]).problem
            lead += PITCH_PX
    return (time.process_time() - start) / (strips * settings.period_ns / 1e9)


def time_modes(rng: np.random.Generator) -> None:
    tile = grey(draw_tile("good", rng, TILE))
    frame, belt = (on_belt(tile, size, rng, turn_deg=0.5) for size in (FRAME, (FRAME[0], PITCH_PX)))
    print(f"\n{'grey':21}{'area: ms a tile':>18}{'free-running: ms a frame':>27}{'line scan: of a core':>23}")
    for name, calibration in calibrations().items():
        optics = Optics(CameraSettings(mode_name="free-running"), calibration=calibration)
        area, free = median_ms(optics.see, frame), median_ms(Finder(optics).add, Frame(frame, 0, 0), 0)
        print(f"{name:21}{area:18.2f}{free:27.2f}{stitching_share(belt, calibration):23.1%}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    time_locate(np.random.default_rng(0))
    time_modes(np.random.default_rng(0))
