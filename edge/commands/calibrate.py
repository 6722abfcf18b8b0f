"""`tilegate calibrate`: guided steps that measure the camera and the belt."""

import argparse
from collections.abc import Callable
from contextlib import closing
from functools import partial

from edge.calibrate import belt_steps, picture_steps
from edge.calibrate.files import LineFiles
from edge.calibrate.prompts import Skipped
from edge.calibrate.sensors import Sensors
from edge.config import add_config_argument
from edge.daemon.latch import Latch
from edge.line.pins import open_pins
from edge.sim.mock_pins import MockPins
from edge.terms.errors import TilegateError

STEPS = {
    "flat": "even out the light",
    "lens": "straighten the lens's distortion",
    "scale": "millimetres a pixel",
    "belt": "the look of the empty belt",
    "colour": "true colours, from a chart",
    "speed": "the belt's speed, and the encoder's step",
    "camera": "from the photo-eye to the camera",
    "gates": "the distance to each gate",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    listed = "; ".join(f"{name}: {summary}" for name, summary in STEPS.items())
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"default: all. {listed}")
    add_config_argument(parser)


def run(args: argparse.Namespace) -> int:
    if unknown := [name for name in args.steps if name not in STEPS]:
        raise TilegateError(f"There is no step `{unknown[0]}`. Choose from {', '.join(STEPS)}.")
    files = LineFiles(args.config)
    factory = MockPins() if files.config.mock else None
    with (
        closing(Latch(files.config.runtime_folder)),
        open_pins(files.config, factory) as pins,
        closing(Sensors(pins, files.config.signals)) as sensors,
    ):
        print("No gate will move. Line-OK stays off, unless a step needs the belt and you agree to start it.")
        print("Each step is saved as it ends. Type s to skip one, or Ctrl-C to stop.")
        steps: dict[str, Callable[[], str]] = {
            "flat": partial(picture_steps.flat, files),
            "lens": partial(picture_steps.lens, files),
            "scale": partial(picture_steps.scale, files, sensors),
            "belt": partial(picture_steps.belt, files),
            "colour": partial(picture_steps.colour, files, sensors),
            "speed": partial(belt_steps.speed, files, sensors),
            "camera": partial(belt_steps.camera, files, sensors),
            "gates": partial(belt_steps.gates, files, sensors),
        }
        for name in args.steps or STEPS:
            print(f"\n{name}: {STEPS[name]}")
            print(f"  {_until_done(steps[name], sensors)}")
    return 0


def _until_done(step: Callable[[], str], sensors: Sensors) -> str:
    while True:
        try:
            return step()
        except Skipped:
            return "Skipped."
        except TilegateError as error:
            print(f"  {error}\n  Try again, or type s to skip.")
        finally:
            sensors.stop_belt()
