"""A line's station, with a model that fits the line."""

from pathlib import Path

from edge.config import Config
from edge.line.routing import Rules, check_classes, check_lots
from edge.model.model import Model
from edge.model.signs import signs_of
from edge.station.optics import FileOptics, Optics
from edge.station.station import Station
from edge.terms.messages import Ready, Recipe


def line_station(config: Config, path: Path, optics: Optics | None = None) -> Station:
    """The model gives its golden results here, and fits the camera and the gates."""
    station = Station(Model(path), optics or Optics(config.camera, config.size), watched=True)
    manifest, rules = station.model.manifest, Rules.of(config.gates)
    station.optics.check_model(manifest.camera, manifest.colour)
    check_classes(rules, manifest.classes, manifest.pass_classes)
    check_lots(rules, manifest.shades)
    return station


def ready_with(model: Model, recipe_name: str = "", threshold: float | None = None) -> Ready:
    """What the controller is told of the model that it sorts by."""
    manifest, signs = model.manifest, signs_of(model.manifest, model.describe)
    recipe = Recipe(
        recipe_name,
        str(model.path),
        manifest.classes,
        manifest.threshold,
        threshold,
        signs,
        manifest.pass_classes,
    )
    return Ready(model.model_id, manifest.features, recipe)


def folder_station(config: Config, path: Path) -> Station:
    """The line's own station, for picture files in place of its camera's frames."""
    return line_station(config, path, FileOptics(config.camera, config.size))
