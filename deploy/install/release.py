"""A release is a venv of its own, made beside the one in use, so that a failed upgrade changes nothing."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from deploy.install.machine import Machine
from deploy.install.wheel import own_wheel
from deploy.places import RELEASES, VENV
from edge.terms.errors import TilegateError

SYSTEM_PYTHON = "/usr/bin/python3"


class Release:
    def __init__(self, machine: Machine, wheels: Path | None) -> None:
        """With `wheels`, nothing is fetched."""
        self._machine, self._wheels, self._wheel = machine, wheels, own_wheel()
        # An upgrade of the OS, and with it of Python and numpy, needs a new venv for the same code.
        code = hashlib.sha256(self._wheel.content).hexdigest()[:12]
        self.place = RELEASES / f"{code}-python{sys.version_info.major}.{sys.version_info.minor}"
        self.folder = machine.path(self.place)
        self.python = self.folder / "bin/python"

    @property
    def built(self) -> bool:
        return (self.folder / ".built").exists()

    @property
    def in_use(self) -> bool:
        return self._machine.path(VENV).resolve() == self.folder.resolve()

    def build(self) -> None:
        run = self._machine.run
        numpy = run(SYSTEM_PYTHON, "-I", "-c", "import numpy; print(numpy.__version__)")
        # Run from its wheel, pip needs no package that an image without internet might lack.
        pips = sorted((self._wheels or self._machine.path("/usr/share/python-wheels")).glob("pip-*.whl"))
        if not pips:
            raise TilegateError("There is no wheel of pip. Install python3-pip-whl, or make the kit again.")
        # The system's packages stay visible, since picamera2 has to match the system's libcamera.
        run(
            SYSTEM_PYTHON,
            "-I",
            "-m",
            "venv",
            "--clear",
            "--without-pip",
            "--system-site-packages",
            self.folder,
        )
        wheel = self.folder / self._wheel.name
        wheel.write_bytes(self._wheel.content)
        pip: list[str | Path] = [self.python, "-I", pips[-1] / "pip", "install", "--no-cache-dir"]
        pip += ["--only-binary=:all:", "--disable-pip-version-check"]
        remedy = "Without internet, make a kit on the workstation with `tilegate deploy kit`."
        if self._wheels:
            pip += ["--no-index", f"--find-links={self._wheels}"]
            remedy = (
                "Check the free space, and that the kit was made for this system: `tilegate deploy kit --os`."
            )
        # Another numpy would hide the system's, and picamera2 would no longer import.
        run(*pip, wheel, f"numpy=={numpy}", remedy=remedy)
        wheel.unlink()
        os.sync()
        (self.folder / ".built").touch()

    def remove_others(self, but: Path) -> None:
        for folder in self.folder.parent.iterdir():
            if folder.resolve() not in (self.folder.resolve(), but):
                shutil.rmtree(folder)
