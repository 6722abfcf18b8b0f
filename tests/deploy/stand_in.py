"""A Raspberry Pi in a temporary folder. Files and the probe are real; no system command is ever run."""

import json
import subprocess
from pathlib import Path

from deploy.install.machine import Machine
from deploy.install.probe import probe
from deploy.places import BOOT_CONFIG, VENV
from edge.terms.errors import TilegateError

BOOT = "camera_auto_detect=1\r\n# caf\udce9\n[pi4]\narm_boost=1"


class StandIn(Machine):
    def __init__(self, root):
        super().__init__(root)
        self.commands, self.failing = [], set()
        self.packages, self.groups, self.states = set(), {}, set()
        self.answers = {"dpkg": "arm64", "/usr/bin/python3": "1.24.2", "vcgencmd": "throttled=0x0"}
        for place in ("/etc/rpi-issue", "/run/systemd/system/x", "/usr/share/python-wheels/pip-23.whl"):
            self.write(place, "")
        self.write(BOOT_CONFIG, BOOT)

    def ran(self, word):
        return [command for command in self.commands if word in command]

    def execute(self, command):
        self.commands.append(command)
        try:
            answer = None if self.failing & set(command) else self._answer(command)
        except TilegateError as error:
            return subprocess.CompletedProcess(command, 1, "", f"tilegate: {error}")
        return subprocess.CompletedProcess(command, int(answer is None), answer or "", "")

    def _answer(self, command):
        match command:
            case ["dpkg-query", *_, name]:
                return "installed" if name in self.packages else None
            case ["apt-get", *words]:
                self.packages.update(words)
            case ["id", *_, user]:
                return " ".join(self.groups[user]) if user in self.groups else None
            case ["usermod", _, groups, *_, user]:
                self.groups.setdefault(user, []).extend(groups.partition("=")[2].split(","))
            case ["userdel", user]:
                del self.groups[user]
            case ["install", *_, folder]:
                Path(folder).mkdir(parents=True, exist_ok=True)
            case [_, "-I", "-m", "venv", *_, folder]:
                self.write(Path(folder).relative_to(self.path("/")) / "bin/tilegate", "")
            case ["runuser", *_, config, "--pi"]:
                return self._probe(Path(config))
            case ["systemctl", verb, *_]:
                return self._systemctl(verb)
        return self.answers.get(command[0], "")

    def _probe(self, config):
        moved = config.with_name("moved.toml")
        moved.write_text(config.read_text().replace('"/var/', f'"{self.path("/var")}/'))
        try:
            return json.dumps(probe(moved, pi=False))
        finally:
            moved.unlink()

    def _systemctl(self, verb):
        if verb.startswith("is-"):
            return "" if verb[3:] in self.states else None
        if verb in ("start", "restart") and self.path(VENV).resolve().name in self.failing:
            return None
        self.states |= {"enable": {"enabled"}, "start": {"active"}}.get(verb, set())
        self.states -= {"enabled", "active"} if verb == "disable" else set()
        return "0"
