"""What each camera driver needs of the device. Like the installer, it uses only the standard library."""

import tomllib
from pathlib import PurePosixPath
from typing import NamedTuple

from deploy.install.machine import Machine
from deploy.install.plan import Action
from deploy.install.wheel import units_folder
from deploy.places import SERVICE, SYSCTL, UDEV_RULES

SOCKET_BYTES = 16 * 2**20


class Needs(NamedTuple):
    packages: tuple[str, ...] = ()
    pi_packages: tuple[str, ...] = ()
    """From Raspberry Pi's own archive."""
    sandbox: str = ""
    """A file in systemd/, which is added to the unit."""
    files: tuple[tuple[PurePosixPath, str], ...] = ()

    @property
    def unit(self) -> str:
        names = filter(None, (SERVICE, self.sandbox))
        return "".join((units_folder() / name).read_text(encoding="utf-8") for name in names)


NEEDS = {
    "picamera2": Needs(pi_packages=("python3-picamera2", "v4l-utils")),
    "genicam": Needs(
        packages=("python3-gi", "gir1.2-aravis-0.8"),
        sandbox="genicam.conf",
        files=(
            (
                UDEV_RULES,
                "# Any USB3 Vision camera, by the class of its control interface.\n"
                'SUBSYSTEM=="usb", ENV{ID_USB_INTERFACES}=="*:ef0500:*", GROUP="video", MODE="0660"\n',
            ),
            (
                SYSCTL,
                f"# A GigE Vision camera sends each frame in one burst.\nnet.core.rmem_max = {SOCKET_BYTES}\n",
            ),
        ),
    ),
}
FILES = [place for needs in NEEDS.values() for place, _ in needs.files]


def needs_of(config_text: str) -> Needs:
    """A configuration that is wrong gets the default's, and is refused with its reason once it can be read."""
    try:
        return NEEDS[tomllib.loads(config_text.removeprefix("\ufeff"))["camera"]["driver"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return NEEDS["picamera2"]


def driver_actions(machine: Machine, needs: Needs) -> list[Action]:
    def write() -> None:
        for place, text in needs.files:
            machine.write(place, text)
        if machine.runs_systemd:
            # Where one of these fails, as in a container, the next boot does the same.
            machine.ask("udevadm", "control", "--reload")
            machine.ask("udevadm", "trigger", "--subsystem-match=usb", "--settle")
            machine.ask("systemctl", "restart", "systemd-sysctl")

    def remove() -> None:
        for place in stale:
            machine.path(place).unlink()

    actions, wanted = [], dict(needs.files)
    if any(machine.read(place) != text for place, text in needs.files):
        actions.append(Action(f"For the camera, write {' and '.join(map(str, wanted))}.", write))
    if stale := [place for place in FILES if place not in wanted and machine.path(place).exists()]:
        actions.append(Action(f"Remove {' and '.join(map(str, stale))}.", remove))
    return actions
