"""Checks of the computer: its OS, libraries, disk, heat and power, and the service."""

import re
import shutil
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from deploy.doctor.findings import Finding, fail, ok, skip, warn
from deploy.install.drivers import NEEDS
from deploy.install.machine import Machine
from deploy.places import SERVICE, UNIT
from edge.config import Config
from edge.config.journal import MB

RELEASES = ("bookworm", "trixie")
LEAST_FREE_MB = 200
WARM_C, HOT_C = 70, 80
"""A Pi begins to slow itself at 80."""
# The bits of `vcgencmd get_throttled`. The same bits, 16 higher, say that it has happened since the boot.
LOW_VOLTAGE, SLOWED = 0b0001, 0b1110
REINSTALL = "Run `sudo tilegate deploy install`"


def check_os(machine: Machine, mock: bool) -> Finding:
    release = dict(re.findall(r'^(\w+)="?([^"\n]*)', machine.read("/etc/os-release"), re.MULTILINE))
    board = machine.read("/proc/device-tree/model").strip("\0") or "no Raspberry Pi"
    found = f"{release.get('PRETTY_NAME', 'An unknown system')}; {board}."
    if not machine.is_pi:
        remedy = "Run this on the line's Pi. To try a line on a PC, add [mock] to the configuration."
        return ok("os", found) if mock else fail("os", found, remedy)
    remedy = "Install 64-bit Raspberry Pi OS, Bookworm or Trixie."
    if sys.maxsize < 2**32:
        return fail("os", f"{found} It is 32-bit.", remedy)
    return ok("os", found) if release.get("VERSION_CODENAME") in RELEASES else warn("os", found, remedy)


def check_runtime(machine: Machine) -> Finding:
    try:
        numpy, cv2 = import_module("numpy"), import_module("cv2")
        runtime = import_module("edge.model.runtime").tflite.__name__
    except (ImportError, ValueError) as error:
        return fail("runtime", f"A library does not load: {error}.", f"{REINSTALL}.")
    name = "LiteRT" if runtime.startswith("ai_edge") else "tflite-runtime"
    found = f"Python {sys.version.split()[0]}, numpy {numpy.__version__}, OpenCV {cv2.__version__}, {name}."
    if name == "tflite-runtime" and not numpy.__version__.startswith("1."):
        return fail("runtime", f"{found} That runtime does not work with numpy 2.", f"{REINSTALL}.")
    system = machine.path("/usr/lib/python3/dist-packages/numpy")
    if machine.is_pi and system.is_dir() and (used := Path(numpy.__path__[0])) != system:
        remedy = f"Uninstall it with the pip that put it in {used.parent}."
        return fail("runtime", f"{found} This numpy hides the system's, which apt's libraries need.", remedy)
    return ok("runtime", found)


def check_disk(config: Config) -> Finding:
    folder = config.journal.folder
    free_mb = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free // MB
    used_mb = sum(_size(path) for path in folder.rglob("*")) // MB
    found = f"{free_mb} MB free; the journal has {used_mb} of its {config.journal.quota_mb} MB."
    if free_mb < LEAST_FREE_MB:
        return fail("disk", found, "Free some space, or move the journal with `folder` in [journal].")
    if (room_mb := free_mb + used_mb - LEAST_FREE_MB) < config.journal.quota_mb:
        return warn("disk", f"{found} It would fill the disk.", f"Lower quota_mb in [journal] to {room_mb}.")
    return ok("disk", found)


def check_heat_and_power(machine: Machine) -> Iterator[Finding]:
    cool = "Fit a heat sink and a fan, and ventilate the enclosure."
    if reading := machine.read("/sys/class/thermal/thermal_zone0/temp"):
        heat_c = int(reading) / 1000
        found = f"{heat_c:.0f} °C."
        if heat_c < WARM_C:
            yield ok("temperature", found, celsius=heat_c)
        else:
            yield (warn if heat_c < HOT_C else fail)("temperature", found, cool, celsius=heat_c)
    else:
        yield skip("temperature", "This computer reports none.")
    if not machine.is_pi:
        return
    answer = re.search(r"=0x([0-9a-f]+)", machine.ask("vcgencmd", "get_throttled") or "")
    if not answer:
        yield warn("throttling", "`vcgencmd get_throttled` gives no answer.", "Run doctor with sudo.")
        return
    flags = int(answer[1], 16)
    supply = "Use the official power supply, or a 5.1 V one with short, thick leads."
    for bits, words, remedy in ((LOW_VOLTAGE, "Low voltage", supply), (SLOWED, "A slowed processor", cool)):
        if flags & bits:
            yield fail("throttling", f"{words}, now.", remedy)
            return
        if flags >> 16 & bits:
            yield warn("throttling", f"{words}, at some time since the boot.", remedy)
            return
    yield ok("throttling", "No low voltage and no slowing since the boot.")


def check_service(machine: Machine, config: Config) -> Finding:
    if not machine.read(UNIT):
        return warn("service", "Not installed, so nothing restarts the line.", f"{REINSTALL}.")
    if machine.read(UNIT) in {needs.unit for name, needs in NEEDS.items() if name != config.camera.driver}:
        return fail("service", "It was installed for another camera driver.", f"{REINSTALL}.")
    if machine.ask("systemctl", "is-enabled", SERVICE) is None:
        return warn("service", "It does not start at boot.", f"{REINSTALL} once the line has its model.")
    if machine.ask("systemctl", "is-active", SERVICE) is None:
        remedy = "Start it with `sudo systemctl start tilegate`. `journalctl -u tilegate` says why it ended."
        return warn("service", "It starts at boot, and is not running now.", remedy)
    restarts = machine.ask("systemctl", "show", "--value", "--property=NRestarts", SERVICE)
    if restarts not in (None, "0"):
        return warn("service", f"Running, after {restarts} restarts.", "See why in `journalctl -u tilegate`.")
    return ok("service", "Running, and starts at boot.")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # The journal has just made room.
        return 0
