"""Opens the Pi's GPIO chip through lgpio, and through nothing else."""

import contextlib
from pathlib import Path

from gpiozero import Factory

from edge.terms.errors import TilegateError

DEVICES = Path("/dev")
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
"""The chip behind the 40-pin header. Its number changes between kernels; its label does not."""


def open_chip(writable_folder: Path) -> Factory:
    numbers = sorted(int(path.name.removeprefix("gpiochip")) for path in DEVICES.glob("gpiochip[0-9]*"))
    if not numbers:
        raise TilegateError(
            "This computer has no GPIO chip. To run without a Raspberry Pi, add a [mock] section "
            "to the configuration."
        )
    writable_folder.mkdir(parents=True, exist_ok=True)
    try:
        # On import, lgpio makes a pipe in the working directory, and fails if it cannot.
        with contextlib.chdir(writable_folder):
            import lgpio

            from edge.line.steady_pins import SteadyFactory
    except ImportError as error:
        raise TilegateError(
            f"lgpio cannot be loaded ({error}). Install it with `sudo apt install python3-lgpio`, "
            "and make the venv with --system-site-packages."
        ) from error
    seen = []
    for number in numbers:
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error as error:
            seen.append(f"gpiochip{number}: {error}")
            continue
        label = lgpio.gpio_get_chip_info(handle)[3]
        if label in HEADER_LABELS:
            return SteadyFactory(number, handle)
        lgpio.gpiochip_close(handle)
        seen.append(f"gpiochip{number}: {label}")
    raise TilegateError(
        f"No GPIO chip is a Raspberry Pi's header ({'; '.join(seen)}). "
        "Check that this user is in the group `gpio`."
    )
