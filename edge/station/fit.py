"""A line's station, with a model and rules that fit the line."""

from pathlib import Path

from edge.config import Config
from edge.line.routing import Routing, check_classes, check_grades, check_lots
from edge.model.model import Model
from edge.model.signs import signs_of
from edge.station.optics import FileOptics, Optics
from edge.station.rule_files import rules_beside
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.terms.messages import Ready, Recipe
from edge.terms.rules import Rules


def line_station(
    config: Config, path: Path, optics: Optics | None = None, rules: Rules | None = None
) -> Station:
    """The model gives its golden results here, and fits the camera and the gates. By default, with the rules beside it."""
    rules = rules_beside(path) if rules is None else rules
    station = Station(Model(path), optics or Optics(config.camera, config.size), rules, on_line=True)
    manifest, routing = station.model.manifest, Routing.of(config.gates)
    station.optics.check_model(manifest.camera, manifest.colour)
    check_classes(routing, manifest.classes, manifest.pass_classes)
    check_lots(routing, manifest.shades)
    check_grades(routing, rules.grades)
    return station


def ready_with(station: Station, recipe_name: str = "", threshold: float | None = None) -> Ready:
    """What the controller is told of the model that it sorts by."""
    model = station.model
    manifest, signs = model.manifest, signs_of(model.manifest, model.describe)
    recipe = Recipe(
        recipe_name,
        str(model.path),
        manifest.classes,
        manifest.threshold,
        threshold,
        signs,
        manifest.pass_classes,
        station.rules,
        manifest.defect_kinds,
    )
    return Ready(model.model_id, manifest.features, recipe)


def folder_station(
    config: Config, path: Path, rules: Rules | None = None, mm_per_px: float | None = None
) -> Station:
    """The line's own station, for picture files in place of its camera's frames."""
    if mm_per_px is not None:
        raise TilegateError(
            "A configuration has its own scale. Leave out --mm-per-px, or set mm_per_px in [camera]."
        )
    return line_station(config, path, FileOptics(config.camera, config.size), rules)
