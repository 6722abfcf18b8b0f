"""Runs commands on a device through the system's ssh, so that its keys, aliases and jump hosts all work."""

import argparse
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from deploy.places import PROGRAM
from edge.terms.errors import TilegateError

# ssh would take a leading dash for an option, and may hand a name to a shell through ProxyCommand.
_NAME = re.compile(r"\w[\w.@:%/+\[\]-]*|::[\w:.]+")
_PATIENCE = ("-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=10", "-o", "ServerAliveCountMax=3")
SSH_FAILED, NOT_FOUND = 255, 127


def add_ssh_arguments(parser: argparse.ArgumentParser, *, installed: bool = True) -> None:
    group = parser.add_argument_group("reaching a device")
    group.add_argument("--port", type=int, help="ssh's port")
    group.add_argument("-F", "--ssh-config", type=Path, metavar="FILE", help="in place of ~/.ssh/config")
    if installed:
        group.add_argument("--device-config", metavar="FILE", help="the line's configuration on the device")
        group.add_argument(
            "--device-program", default=str(PROGRAM), metavar="FILE", help="default: %(default)s"
        )


@dataclass(frozen=True)
class Host:
    name: str
    options: tuple[str, ...] = ()
    program: str = str(PROGRAM)
    config: str | None = None

    @classmethod
    def of(cls, name: str, args: argparse.Namespace) -> Self:
        if not _NAME.fullmatch(name):
            raise TilegateError(f"{name!r} is no host name. Write it as for ssh, such as pi@line1.")
        options = ["-F", str(args.ssh_config)] if args.ssh_config else []
        options += ["-p", str(args.port)] if args.port else []
        given = vars(args)
        return cls(name, tuple(options), given.get("device_program", cls.program), given.get("device_config"))

    def tilegate(self, *words: str, stdin: bytes = b"", stdout: IO[bytes] | None = None) -> bytes:
        config = [f"--config={self.config}"] if self.config else []
        options = words.index("--") if "--" in words else len(words)
        return self.run(self.program, *words[:options], *config, *words[options:], stdin=stdin, stdout=stdout)

    def run(self, *words: str, stdin: bytes = b"", stdout: IO[bytes] | None = None) -> bytes:
        """Returns what the command printed, unless `stdout` takes it."""
        done = self._ssh(words, "-T", input=stdin, stdout=stdout or subprocess.PIPE, stderr=subprocess.PIPE)
        if not done.returncode:
            return done.stdout or b""
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [
            f"exit status {done.returncode}"
        ]
        if done.returncode == SSH_FAILED:
            raise TilegateError(
                f"{lines[-1].rstrip('.')}. Check that `ssh {self.name}` works, and try again."
            )
        if done.returncode == NOT_FOUND and words[0] == self.program:
            raise TilegateError(
                f"tilegate is not installed there. Run `tilegate deploy install {self.name}`."
            )
        ours = [line.removeprefix("tilegate: ") for line in lines if line.startswith("tilegate: ")]
        raise TilegateError((ours or lines)[-1])

    def converse(self, *words: str, terminal: bool) -> int:
        """Runs a command that talks with the user, as sudo does for a password. Returns its exit status."""
        return self._ssh(words, "-t" if terminal else "-T").returncode

    def _ssh(
        self, words: tuple[str, ...], mode: str, **streams: object
    ) -> subprocess.CompletedProcess[bytes]:
        command = ["ssh", mode, *self.options, *_PATIENCE, "--", self.name, shlex.join(words)]
        try:
            return subprocess.run(command, **streams)  # type: ignore[call-overload]
        except FileNotFoundError:
            raise TilegateError("There is no `ssh` on this computer. Install the OpenSSH client.") from None
