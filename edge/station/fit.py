"""A recipe made ready for one line: its configuration, its optics, and a station that is known to fit."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from edge.config import Config
from edge.config.recipe import RecipeSettings, for_product, is_relit
from edge.line.routing import Routing, check_classes, check_grades, check_lots
from edge.model.bundle import untrained
from edge.model.model import Model
from edge.model.recipe import RecipeFile, read_recipe
from edge.model.signs import signs_of
from edge.station.optics import FileOptics, Optics
from edge.station.station import Station
from edge.terms.errors import TilegateError
from edge.terms.messages import Ready, Recipe
from edge.terms.rules import Rules

OpticsFor = Callable[[Config, Config], Optics]
"""Takes the line's configuration and the product's."""


def camera_optics(line: Config, config: Config) -> Optics:
    return Optics(config.camera, config.size, relit=is_relit(line, config))


def file_optics(line: Config, config: Config) -> Optics:
    return FileOptics(config.camera, config.size, relit=is_relit(line, config))


class Fitted(NamedTuple):
    config: Config
    optics: Optics
    station: Station | None
    """With the recipe's threshold and rules. None while it has no model."""
    file: RecipeFile
    ready: Ready
    """What the controller is told of it."""


def fit_recipe(
    line: Config, file: RecipeFile, path: Path, name: str = "", optics_for: OpticsFor = camera_optics
) -> Fitted:
    """The model gives its golden results here, and fits the camera and the gates."""
    settings, name = file.settings, name or path.stem
    config = for_product(line, name, settings)
    optics = optics_for(line, config)
    if not file.bundle:
        recipe = Recipe(name, str(path), rules=settings.rules, product=settings.product)
        return Fitted(config, optics, None, file, Ready("", recipe=recipe))
    model = Model(file.bundle, path)
    station = station_with(model, optics, settings)
    manifest, routing = model.manifest, Routing.of(config.gates)
    optics.check_model(manifest.camera, manifest.colour)
    check_classes(routing, manifest.classes, manifest.pass_classes)
    check_lots(routing, manifest.shades)
    check_grades(routing, settings.rules.grades)
    return Fitted(config, optics, station, file, ready_with(station, name, settings))


def station_with(model: Model, optics: Optics, settings: RecipeSettings, on_line: bool = True) -> Station:
    if settings.threshold is not None and model.manifest.all_pass:
        raise TilegateError("Every grade of this model passes, so it has no threshold to set.")
    return Station(model.with_threshold(settings.threshold), optics, settings.rules, on_line=on_line)


def ready_with(station: Station, name: str, settings: RecipeSettings) -> Ready:
    model = station.model
    manifest = model.bundle.manifest
    recipe = Recipe(
        name,
        str(model.path),
        manifest.classes,
        manifest.threshold,
        settings.threshold,
        signs_of(manifest, model.describe),
        manifest.pass_classes,
        station.rules,
        manifest.defect_kinds,
        settings.product,
    )
    return Ready(model.model_id, manifest.features, recipe)


def read_trained(path: Path, rules: Rules | None = None) -> RecipeFile:
    """A model, or a recipe that has one. `rules` replace its own."""
    file = read_recipe(path)
    if not file.bundle:
        raise untrained(path)
    return file if rules is None else file._replace(settings=replace(file.settings, rules=rules))


def line_station(
    line: Config, path: Path, rules: Rules | None = None, optics_for: OpticsFor = camera_optics
) -> Station:
    station = fit_recipe(line, read_trained(path, rules), path, optics_for=optics_for).station
    assert station
    return station


def check_no_scale(mm_per_px: float | None) -> None:
    if mm_per_px is not None:
        raise TilegateError(
            "A configuration has its own scale. Leave out --mm-per-px, or set mm_per_px in [camera]."
        )
