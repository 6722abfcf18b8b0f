"""Checks what lies between the Pi and a GenICam camera: the USB port, or the socket's buffer."""

from collections.abc import Iterator
from pathlib import Path

from deploy.doctor.computer import REINSTALL
from deploy.doctor.findings import Finding, fail, ok, warn
from deploy.install.drivers import SOCKET_BYTES
from deploy.install.machine import Machine

USB_DEVICES = "/sys/bus/usb/devices"
USBFS_MB = "/sys/module/usbcore/parameters/usbfs_memory_mb"
RECEIVE_BYTES = "/proc/sys/net/core/rmem_max"
USB3_VISION = ["ef", "05"]
"""Its interfaces' class and subclass."""
USB_3_MBIT_S = 5000
LEAST_USBFS_MB = 16
"""The kernel's default. Aravis keeps 8 MB of transfers waiting, whatever the size of a frame."""


def usb_cameras(machine: Machine) -> list[Path]:
    """Each one's folder in sysfs."""
    interfaces = machine.path(USB_DEVICES).glob("*/*:*/bInterfaceClass")
    kinds = {path: [_read(path), _read(path.with_name("bInterfaceSubClass"))] for path in interfaces}
    return sorted({path.parents[1] for path, kind in kinds.items() if kind == USB3_VISION})


def usb_nodes(machine: Machine) -> list[Path]:
    places = (
        (int(_read(folder / "busnum")), int(_read(folder / "devnum"))) for folder in usb_cameras(machine)
    )
    return [machine.path(f"/dev/bus/usb/{bus:03}/{number:03}") for bus, number in places]


def check_link(machine: Machine) -> Iterator[Finding]:
    cameras = usb_cameras(machine)
    for folder in cameras:
        speed = float(_read(folder / "speed"))
        found, memory_mb = f"USB at {speed:g} Mbit/s.", int(machine.read(USBFS_MB) or 0)
        if speed < USB_3_MBIT_S:
            yield warn("camera link", found, "Use a blue USB 3 port, a USB 3 cable, and no hub.")
        elif 0 < memory_mb < LEAST_USBFS_MB:
            remedy = "Take usbcore.usbfs_memory_mb out of /boot/firmware/cmdline.txt, and reboot."
            yield fail("camera link", f"{found} The kernel allows it only {memory_mb} MB.", remedy)
        else:
            yield ok("camera link", found)
    if not cameras:
        most_bytes = int(machine.read(RECEIVE_BYTES) or 0)
        found = f"No USB camera. For one on Ethernet, a socket may hold {most_bytes / 2**20:.1f} MB."
        if most_bytes < SOCKET_BYTES:
            yield warn("camera link", f"{found} Packets may be lost.", f"{REINSTALL}.")
        else:
            yield ok("camera link", found)


def _read(path: Path) -> str:
    return path.read_text().strip()
