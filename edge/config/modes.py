"""The ways in which a camera pictures a tile. All that differs between them is asked of the mode."""

from typing import Literal

from edge.config.line import BeltSettings

ModeName = Literal["photo-eye", "external-trigger", "free-running", "line-scan"]


class Mode:
    name: ModeName
    needs_eye = True
    triggered = False
    """A frame comes only when the sensor's trigger is pulsed."""
    strips = False
    """A frame is a few rows, and many are stitched into one picture."""
    follows_belt = False
    """Frames are placed by the belt's position, which takes a scale."""

    def centring_mm(self, belt: BeltSettings) -> float:
        """How far the tile's leading edge is past the middle of the view, at `camera_mm`."""
        return belt.tile_length_mm / 2

    def complete_mm(self, belt: BeltSettings) -> float:
        """The travel after which a tile's picture is complete."""
        return belt.camera_mm


class PhotoEye(Mode):
    """Frames stream, and the photo-eye says which one shows the tile."""

    name = "photo-eye"


class ExternalTrigger(Mode):
    name = "external-trigger"
    triggered = True


class FreeRunning(Mode):
    """The camera finds each tile, and the middle of its view stands in for a photo-eye."""

    name = "free-running"
    needs_eye = False
    follows_belt = True

    def complete_mm(self, belt: BeltSettings) -> float:
        return self.centring_mm(belt)


class LineScan(Mode):
    name = "line-scan"
    strips = follows_belt = True

    def centring_mm(self, belt: BeltSettings) -> float:
        return 0.0

    def complete_mm(self, belt: BeltSettings) -> float:
        return belt.camera_mm + belt.longest_tile_mm


MODES: dict[ModeName, Mode] = {
    mode.name: mode() for mode in (PhotoEye, ExternalTrigger, FreeRunning, LineScan)
}
