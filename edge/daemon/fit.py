"""Whether a model can run on this line."""

from pathlib import Path

from edge.config import Config
from edge.errors import TilegateError
from edge.line.routing import Rules, check_classes, check_lots
from edge.model.inspector import Inspector
from edge.vision.optics import Optics


def load_for_line(config: Config, path: Path, optics: Optics | None = None) -> Inspector:
    """A model that gives its golden results here, and fits the camera and the gates."""
    inspector, optics = Inspector(path), optics or Optics(config.camera, config.size)
    manifest = inspector.manifest
    if manifest.kind != "pictures":
        raise TilegateError("The model was trained on a table. Train the line's model on pictures.")
    optics.check_model(manifest.camera, manifest.colour)
    check_classes(Rules.of(config.gates), manifest.classes, manifest.pass_classes)
    check_lots(Rules.of(config.gates), manifest.shades)
    return inspector
