"""The computer that the installer changes: its files and its commands."""

import os
import shlex
import subprocess
from pathlib import Path, PurePath

from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError


class Machine:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root

    def path(self, place: PurePath | str) -> Path:
        return self._root / str(place).lstrip("/")

    @property
    def is_pi(self) -> bool:
        """An image of Raspberry Pi OS that is being prepared in a chroot counts too."""
        return self.path("/etc/rpi-issue").exists() or "Raspberry Pi" in self.read("/proc/device-tree/model")

    @property
    def runs_systemd(self) -> bool:
        return self.path("/run/systemd/system").is_dir()

    def read(self, place: PurePath | str) -> str:
        """Empty if there is no such file. Whatever its encoding, `write` gives the same bytes back."""
        try:
            return self.path(place).read_bytes().decode(errors="surrogateescape")
        except (FileNotFoundError, NotADirectoryError):
            return ""

    def write(self, place: PurePath, text: str) -> None:
        self.path(place).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path(place), text.encode(errors="surrogateescape"))

    def link(self, place: PurePath, target: PurePath) -> None:
        """There is no moment without the link."""
        draft = self.path(f"{place}.new")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        draft.symlink_to(self.path(target))
        draft.replace(self.path(place))

    def ask(self, *words: str | Path) -> str | None:
        """What a command prints, or None if it fails."""
        done = self.execute([str(word) for word in words])
        return None if done.returncode else done.stdout.strip()

    def run(self, *words: str | Path, remedy: str = "Put that right, and run this again.") -> str:
        command = [str(word) for word in words]
        done = self.execute(command)
        if done.returncode:
            said = (done.stderr or done.stdout).strip().splitlines()
            if said and said[-1].startswith("tilegate: "):
                raise TilegateError(said[-1].removeprefix("tilegate: "))
            raise TilegateError("\n".join([f"`{shlex.join(command)}` failed:", *said[-12:], remedy]))
        return done.stdout.strip()

    def execute(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        path = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "PATH": path}
        try:
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                env=environment,
                cwd="/",
            )
        except FileNotFoundError:
            return subprocess.CompletedProcess(command, 127, "", f"There is no {command[0]}.")
