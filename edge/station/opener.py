"""Opens the camera that the settings name, and the pairing that suits its mode."""

from collections.abc import Callable

from edge.camera.folder import FolderCamera
from edge.camera.frame import Camera
from edge.camera.genicam import GenICamera
from edge.camera.moving import MovingFolderCamera
from edge.camera.pi import PiCamera
from edge.config import Config
from edge.config.camera import CameraSettings, Driver
from edge.config.modes import FreeRunning, LineScan, Mode
from edge.station.lines import LinePairing
from edge.station.optics import FileOptics, Optics
from edge.station.pairing import AreaPairing, FreePairing, Pairing, ScanPairing

DRIVERS: dict[Driver, Callable[[CameraSettings], Camera]] = {"picamera2": PiCamera, "genicam": GenICamera}


def open_camera(settings: CameraSettings, belt_px_per_s: float = 0.0) -> Camera:
    """A running camera. The belt's speed matters only to a folder that has to draw the belt moving."""
    if not settings.folder:
        return DRIVERS[settings.driver](settings)
    if settings.mode.follows_belt:
        see = FileOptics().see
        return MovingFolderCamera(settings, belt_px_per_s, lambda picture: see(picture).tile)
    return FolderCamera(settings)


def make_pairing(
    config: Config, optics: Optics, expect: Callable[[int], None], clock: Callable[[], int]
) -> Pairing:
    if config.camera.line_camera:
        return LinePairing(config, optics, expect, clock)
    kinds: dict[type[Mode], type[Pairing]] = {LineScan: ScanPairing, FreeRunning: FreePairing}
    return kinds.get(type(config.camera.mode), AreaPairing)(config, optics, expect, clock)
