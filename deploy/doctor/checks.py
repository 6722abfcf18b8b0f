"""Runs every check in turn. One that fails does not stop those that can do without it."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from deploy.doctor import computer, gpio, links
from deploy.doctor.findings import Finding, ok, refused, skip
from deploy.install.machine import Machine
from edge.config import Config, load_config
from edge.config.recipe import for_product, product_of
from edge.daemon.control import GetStatus, ask
from edge.daemon.recipes import Recipes
from edge.terms.errors import TilegateError
from edge.terms.status import Status


def examine(machine: Machine, config_path: Path, model: Path | None = None) -> Iterator[Finding]:
    """`model` is examined in place of the line's own."""
    config = None
    try:
        config = load_config(config_path)
        yield ok("configuration", f"{config_path} is valid.")
    except (TilegateError, OSError) as error:
        yield refused("configuration", error)
    yield computer.check_os(machine, mock=bool(config and config.mock))
    yield (runtime := computer.check_runtime(machine))
    yield from _guarded("temperature", lambda: computer.check_heat_and_power(machine))
    if config is None:
        yield skip("the rest", "Camera, pins and model need a configuration.")
        return
    yield from _guarded("disk", lambda: computer.check_disk(config))
    yield from _examine_pins(machine, config)
    if runtime.level == "fail":
        yield skip("the rest", "Camera and model need the libraries.")
    else:
        yield from _examine_vision(machine, config, model)


def _examine_pins(machine: Machine, config: Config) -> Iterator[Finding]:
    if config.mock:
        yield skip("gpio chip", "[mock] stands in for the pins.")
    else:
        yield computer.check_service(machine, config)
        yield from _guarded("gpio chip", gpio.check_chip)
    if machine.is_pi and not config.mock:
        yield from _guarded("rights", lambda: gpio.check_rights(machine, config))
        yield from _guarded("strict_gpiod", lambda: gpio.check_strict_gpiod(machine))
        yield from _guarded("boot", lambda: gpio.check_boot_levels(machine, config))
    yield from gpio.check_pins(config)


def _examine_vision(machine: Machine, config: Config, model: Path | None) -> Iterator[Finding]:
    # Imported only now that numpy, OpenCV and the runtime are known to load.
    from deploy.doctor.camera import check_camera, check_trigger
    from deploy.doctor.model import check_model

    running: Status | None = None
    with contextlib.suppress(TilegateError):
        running = ask(config.runtime_folder, GetStatus())
    yield from _guarded("camera", lambda: check_camera(_as_chosen(config).camera, running))
    # After the camera, since opening it sets the trigger where it may.
    if config.camera.driver == "picamera2" and not config.camera.folder:
        yield from _guarded("trigger", lambda: check_trigger(machine, config.camera))
    elif not config.camera.folder:
        yield from _guarded("camera link", lambda: links.check_link(machine))
    yield from _guarded("model", lambda: check_model(config, model or Recipes(config.model).current()))


def _as_chosen(line: Config) -> Config:
    """With the exposure that the line will ask of the camera. A recipe that does not fit is the model's finding."""
    with contextlib.suppress(TilegateError):
        recipe = Recipes(line.model).starting()
        return for_product(line, recipe.name, product_of(recipe.product))
    return line


def _guarded(name: str, check: Callable[[], Finding | Iterator[Finding]]) -> Iterator[Finding]:
    try:
        found = check()
        yield from [found] if isinstance(found, Finding) else found
    except (TilegateError, OSError) as error:
        yield refused(name, error)
