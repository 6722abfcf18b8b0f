"""Opens the camera that the settings name."""

from edge.camera.folder import FolderCamera
from edge.camera.frame import Camera
from edge.camera.moving import MovingFolderCamera
from edge.camera.pi import PiCamera
from edge.config.camera import CameraSettings
from edge.station.optics import FileOptics


def open_camera(settings: CameraSettings, belt_px_per_s: float = 0.0) -> Camera:
    """A running camera. The belt's speed matters only to a folder that has to draw the belt moving."""
    if not settings.folder:
        return PiCamera(settings)
    if settings.mode.follows_belt:
        see = FileOptics().see
        return MovingFolderCamera(settings, belt_px_per_s, lambda picture: see(picture).tile)
    return FolderCamera(settings)
