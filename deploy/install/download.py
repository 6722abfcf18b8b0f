"""Downloads the wheels that a device needs, on a workstation of any kind."""

import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from email.parser import BytesParser
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from deploy.install.wheel import own_metadata
from edge.terms.errors import TilegateError


class System(NamedTuple):
    python: str
    numpy: str
    glibc_minor: int


SYSTEMS = {"bookworm": System("3.11.2", "1.24.2", 36), "trixie": System("3.13.5", "2.2.4", 41)}


def download_wheels(system: System, machine: str, folder: Path) -> None:
    """pip picks wheels for the device, but reads requirements' markers as if for this computer.

    So the markers are settled here, and pip is asked again until no wheel needs anything more.
    """
    # The device has its own numpy. Naming it keeps out the wheels that would need another.
    wanted = {"pip", f"numpy=={system.numpy}"} | applying(own_metadata()[1], system, machine)
    with tempfile.TemporaryDirectory() as scratch:
        while True:
            attempt = Path(tempfile.mkdtemp(dir=scratch))
            _pip_download(wanted, system, machine, attempt)
            wheels = list(attempt.glob("*.whl"))
            needed = applying((line for wheel in wheels for line in _requirements(wheel)), system, machine)
            missing = {line for line in needed - wanted if not _among(Requirement(line), wheels)}
            if not missing:
                break
            wanted |= missing
        for wheel in wheels:
            if not wheel.name.startswith("numpy-"):
                (folder / wheel.name).write_bytes(wheel.read_bytes())


def applying(lines: Iterable[str], system: System, machine: str) -> set[str]:
    """The requirements that hold on the device, without their markers."""
    device = {
        "python_version": system.python.rpartition(".")[0],
        "python_full_version": system.python,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "platform_machine": machine,
        "platform_system": "Linux",
        "sys_platform": "linux",
        "os_name": "posix",
        "extra": "",
    }
    found = set()
    for requirement in map(Requirement, lines):
        if requirement.marker is None or requirement.marker.evaluate(device):
            requirement.marker = None
            found.add(str(requirement))
    return found


def _among(requirement: Requirement, wheels: list[Path]) -> bool:
    offered = (parse_wheel_filename(wheel.name)[:2] for wheel in wheels)
    wanted = canonicalize_name(requirement.name)
    return any(name == wanted and version in requirement.specifier for name, version in offered)


def _requirements(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        name = next(n for n in archive.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1)
        return BytesParser().parsebytes(archive.read(name)).get_all("Requires-Dist", [])


def _pip_download(requirements: set[str], system: System, machine: str, folder: Path) -> None:
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(system.glibc_minor, 16, -1))]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--dest={folder}"]
    command += [f"--python-version={system.python}", *(f"--platform={name}_{machine}" for name in platforms)]
    if subprocess.run([*command, *sorted(requirements)]).returncode:
        raise TilegateError("pip could not download the device's libraries. Its reason is above.")
