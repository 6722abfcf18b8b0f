"""Checks that the pins can be reached, and are idle whenever the daemon is not holding them."""

import grp
import os
import pwd
import re
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from deploy.doctor.findings import Finding, fail, ok, warn
from deploy.doctor.links import usb_nodes
from deploy.install.boot import boot_lines
from deploy.install.machine import Machine
from deploy.places import BOOT_CONFIG, UNIT, USER
from edge.config import Config
from edge.line.chip import open_chip

NODES = ("gpiochip[0-9]*",)
PICAMERA2_NODES = ("media[0-9]*", "video[0-9]*", "v4l-subdev*", "dma_heap/*")
DRIVERS = "/sys/bus/platform/drivers"
"""Each links to the devices that it drives, and a device holds its GPIO chip."""
LAST_PULLED_UP = 8
"""From power-on, GPIO 0 to 8 are pulled up and the rest down."""
SHARED_PINS = {9: "SPI", 10: "SPI", 11: "SPI", 14: "the serial port", 15: "the serial port"}
SET_BOOT = "Run `sudo tilegate deploy install`, and reboot."


def check_chip() -> Finding:
    """Claims no pin, so it is safe beside a running line."""
    with tempfile.TemporaryDirectory() as folder:
        open_chip(Path(folder)).close()
    return ok("gpio chip", "lgpio opens the header's chip, found by its label.")


def check_rights(machine: Machine, config: Config) -> Finding:
    """For the service's user where there is one, since root, who may be asking, can open anything."""
    try:
        user = pwd.getpwnam(USER)
    except KeyError:
        user = pwd.getpwuid(os.getuid())
    patterns = NODES + (PICAMERA2_NODES if config.camera.driver == "picamera2" else ())
    nodes = [node for pattern in patterns for node in sorted(machine.path("/dev").glob(pattern))]
    if config.camera.driver == "genicam":
        nodes += usb_nodes(machine)
    if config.encoder and config.encoder.device:
        nodes.append(config.encoder.device)
    groups = os.getgrouplist(user.pw_name, user.pw_gid)
    for node in nodes:
        if (problem := _barred(node, user, groups) or _sandboxed(node, machine)) is not None:
            return problem
    return ok("rights", f"The user {user.pw_name} may open all {len(nodes)} camera and GPIO devices.")


def _barred(node: Path, user: pwd.struct_passwd, groups: list[int]) -> Finding | None:
    info = node.stat()
    rights = info.st_mode >> (6 if info.st_uid == user.pw_uid else 3 if info.st_gid in groups else 0)
    if user.pw_uid == 0 or rights & 0o6 == 0o6:
        return None
    remedy = "Give it to the group gpio or video with a udev rule, as Raspberry Pi OS does."
    if info.st_gid and info.st_mode & 0o060 == 0o060:
        remedy = f"Run `sudo usermod -aG {grp.getgrgid(info.st_gid).gr_name} {user.pw_name}`."
    return fail("rights", f"The user {user.pw_name} may not open {node}.", remedy)


def _sandboxed(node: Path, machine: Machine) -> Finding | None:
    """The unit allows devices by their drivers' names, which only a running kernel can confirm."""
    texts = [machine.read(UNIT), *(path.read_text() for path in machine.path(f"{UNIT}.d").glob("*.conf"))]
    since_cleared = re.split(r"^DeviceAllow=$", "\n".join(texts), flags=re.MULTILINE)[-1]
    allowed = re.findall(r"^DeviceAllow=char-(\S+)", since_cleared, re.MULTILINE)
    info = node.stat()
    if not (allowed and stat.S_ISCHR(info.st_mode)):
        return None
    characters = machine.read("/proc/devices").partition("Block devices")[0]
    drivers = re.findall(rf"^ *{os.major(info.st_rdev)} (\S+)", characters, re.MULTILINE)
    if not drivers or set(drivers) & set(allowed):
        return None
    remedy = f"Add `DeviceAllow=char-{drivers[0]}` under [Service] with `sudo systemctl edit tilegate`."
    return fail("rights", f"The service's sandbox does not let it open {node}.", remedy)


def check_strict_gpiod(machine: Machine) -> Finding:
    """A kernel has the drivers of several boards, and strict_gpiod sets only that of this board's header."""
    chips = machine.path(DRIVERS).glob("pinctrl-*/*/gpiochip[0-9]*")
    modules = {chip.parents[1].name.replace("-", "_") for chip in chips}
    settings = {
        machine.read(f"/sys/module/{name}/parameters/persist_gpio_outputs").strip() for name in modules
    }
    if not (settings := settings - {""}):
        remedy = "Upgrade the kernel with `sudo apt full-upgrade`."
        return warn(
            "strict_gpiod", "This kernel does not say what becomes of a dead program's outputs.", remedy
        )
    if settings != {"N"}:
        return fail("strict_gpiod", "Off: a gate would stay on after the daemon is killed.", SET_BOOT)
    return ok("strict_gpiod", "On: the kernel lets go of a dead program's outputs.")


def check_boot_levels(machine: Machine, config: Config) -> Finding:
    present = {line.strip() for line in machine.read(BOOT_CONFIG).splitlines()}
    if missing := [line for line in boot_lines(config.outputs.values()) if line not in present]:
        return fail("boot", f"{BOOT_CONFIG} lacks {', '.join(missing)}.", SET_BOOT)
    for name, (pin, _) in config.inputs.items():
        if any(line.startswith(f"gpio={pin}=op") for line in present):
            return fail("boot", f"{BOOT_CONFIG} drives GPIO {pin}, which is the input {name}.", SET_BOOT)
    return ok("boot", "config.txt holds each output at its idle level from the boot.")


def check_pins(config: Config) -> Iterator[Finding]:
    safe = "Drive it active high from one of GPIO 12, 13 and 16 to 27, with a 10 kΩ pull-down."
    doubts = []
    for name, (pin, high) in config.outputs.items():
        if high == (pin <= LAST_PULLED_UP):
            doubts.append(
                warn("pins", f"GPIO {pin} ({name}) is pulled to its active level at power-on.", safe)
            )
        elif pin in SHARED_PINS:
            doubts.append(warn("pins", f"GPIO {pin} ({name}) also serves {SHARED_PINS[pin]}.", safe))
    if config.signals.line_ok_pin is None:
        remedy = "Set line_ok_pin in [signals], and wire it to a watchdog relay or the PLC."
        doubts.append(warn("pins", "There is no line-OK: if the Pi dies, the belt runs on unsorted.", remedy))
    yield from doubts or [ok("pins", "Each output is idle at power-on. Each still needs its own resistor.")]
