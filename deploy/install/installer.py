"""Plans an install or an upgrade. Steps that are already done are left out, so it can be run again at will."""

import json
import os
import re
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from deploy.install.boot import boot_lines, with_block
from deploy.install.drivers import driver_actions, needs_of
from deploy.install.machine import Machine
from deploy.install.plan import Action
from deploy.install.release import Release
from deploy.install.system import check_system, package_actions, user_actions
from deploy.install.wheel import SOURCE
from deploy.places import BOOT_CONFIG, CONFIG, MODEL, PROGRAM, SERVICE, UNIT, USER, VENV
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError

_MODEL_SETTING = re.compile(r"^[ \t]*model[ \t]*=.*$", re.MULTILINE)


class Installer:
    def __init__(
        self,
        machine: Machine,
        wheels: Path | None = None,
        config: Path | None = None,
        model: Path | None = None,
    ) -> None:
        """`config` and `model` are for a device that has none yet."""
        check_system(machine)
        self._machine, self._release = machine, Release(machine, wheels)
        self._example = example_config()
        present = machine.read(CONFIG)
        needs = needs_of(_for_device(config) if config and present in ("", self._example) else present)
        self._unit = needs.unit
        self._needs_reboot = False
        self.notes: list[str] = []
        if not machine.is_pi:
            self.notes.append("This is no Raspberry Pi, so picamera2 and lgpio are left out.")
        # A device that was installed from a kit is never sent to the internet by running this again.
        online = wheels is None and not self._release.built
        self.actions = package_actions(machine, online, needs, from_kit=wheels is not None) + user_actions(
            machine
        )
        self.actions += driver_actions(machine, needs)
        if not self._release.built:
            source = "the kit" if wheels else "the internet"
            words = (
                f"Make a venv in {self._release.place}, on the system's numpy, with libraries from {source}."
            )
            self.actions.append(Action(words, self._release.build))
        self.actions += self._config_actions(config) + self._model_actions(model)
        self.actions += self._last_actions(unsure=bool(self.actions or os.geteuid()))

    def outlook(self) -> list[str]:
        """What is left to the user once the actions are taken."""
        lines = ["Reboot, so that the new boot settings hold the pins."] if self._needs_reboot else []
        if self._ready:
            return [*lines, "Check the line with `sudo tilegate doctor`."]
        todo = [f"Describe the line in {CONFIG}."] if self._is_example else []
        todo.append("Push a model from the workstation: tilegate deploy push MODEL USER@HOST")
        todo.append("Or, to set a product up in the console: tilegate recipe new NAME")
        todo.append("Run `sudo tilegate deploy install` again, which starts it.")
        why = self._probed["model_problem"] if self._machine.path(MODEL).exists() else ""
        return [*lines, f"The line is not started yet. {why}".strip(), *(f"  - {line}" for line in todo)]

    def _config_actions(self, given: Path | None) -> list[Action]:
        text, present = _for_device(given) if given else self._example, self._machine.read(CONFIG)
        if present == text:
            return []
        if present not in ("", self._example):
            self.notes.append(
                f"{CONFIG} is kept as it is{f', and {given.name} is not used' if given else ''}."
            )
            return []
        return [
            Action(
                f"Write {CONFIG} from {given.name if given else 'the example'}.",
                lambda: self._configure(text),
            )
        ]

    def _configure(self, text: str) -> None:
        draft = CONFIG.with_name("new.toml")
        self._machine.write(draft, text)
        try:
            self._probe(draft)  # One that is wrong would be kept by the next install, as the user's own.
            self._machine.path(draft).replace(self._machine.path(CONFIG))
        except TilegateError as error:
            raise TilegateError(
                str(error).replace(str(self._machine.path(draft)), "The configuration")
            ) from None
        finally:
            self._machine.path(draft).unlink(missing_ok=True)

    def _model_actions(self, given: Path | None) -> list[Action]:
        if given is None:
            return []
        content, target = given.read_bytes(), self._machine.path(MODEL)
        if target.exists():
            if target.read_bytes() != content:
                self.notes.append(
                    f"The device's model is kept. To change it: tilegate deploy push {given.name}"
                )
            return []

        def place() -> None:
            write_atomically(target, content)
            if problem := self._probed["model_problem"]:
                target.unlink()
                raise TilegateError(problem.replace(str(target), given.name))

        return [Action(f"Copy {given.name} to {MODEL}.", place)]

    def _last_actions(self, unsure: bool) -> list[Action]:
        """These depend on the probe, which needs root and the earlier actions. If `unsure`, all are planned."""
        machine, actions = self._machine, []
        linked = self._release.in_use and machine.path(PROGRAM).exists()
        if renewing := not linked or machine.read(UNIT) != self._unit:
            words = (
                f"Try the configuration and the model in that release, then install {SERVICE} and {PROGRAM}."
            )
            if self._is("active"):
                words += " The line stops for some seconds while it restarts."
            actions.append(Action(words, self._switch))
        if not machine.path(BOOT_CONFIG).exists():
            self.notes.append(f"There is no {BOOT_CONFIG}, so no boot settings are made.")
        elif unsure or self._boot_config() != machine.read(BOOT_CONFIG):
            actions.append(
                Action(f"Set strict_gpiod and each output's idle level in {BOOT_CONFIG}.", self._set_boot)
            )
        started = self._is("enabled") and (self._is("active") or not machine.runs_systemd)
        if not started and (unsure or renewing or self._ready):
            actions.append(
                Action(
                    "If the line has its model, start it now and at every boot. Gates move, and the belt may start.",
                    self._start,
                )
            )
        return actions

    def _switch(self) -> None:
        machine = self._machine
        if (problem := self._probed["model_problem"]) and (self._is("enabled") or self._is("active")):
            raise TilegateError(f"The line stays on its present release, since the new one says: {problem}")
        before, unit_before = machine.path(VENV).resolve(), machine.read(UNIT)
        running = self._is("active")
        machine.link(PROGRAM, VENV / "bin/tilegate")
        try:
            self._use(self._release.place, self._unit, restart=running)
        except TilegateError as error:
            if not (running and before.is_dir()):
                raise
            self._use(self._release.place.with_name(before.name), unit_before, restart=True)
            raise TilegateError(f"{error} The line is back on the release before.") from None
        self._release.remove_others(but=before)

    def _use(self, release: PurePosixPath, unit: str, restart: bool) -> None:
        self._machine.link(VENV, release)
        self._machine.write(UNIT, unit)
        if self._machine.runs_systemd:
            self._machine.run("systemctl", "daemon-reload")
        if restart:
            self._control("restart")

    def _boot_config(self) -> str:
        # The example's pins may be wired to anything, so they are left alone until the line is to run on them.
        outputs = [] if self._is_example and not self._ready else self._probed["outputs"]
        return with_block(self._machine.read(BOOT_CONFIG), boot_lines(outputs))

    def _set_boot(self) -> None:
        if (text := self._boot_config()) != self._machine.read(BOOT_CONFIG):
            self._machine.write(BOOT_CONFIG, text)
            self._needs_reboot = True

    def _start(self) -> None:
        if self._ready:
            self._machine.run("systemctl", "enable", SERVICE)
            if self._machine.runs_systemd:
                self._control("start")

    def _control(self, verb: str) -> None:
        """Returns once the daemon has proven its camera and its model."""
        if self._machine.ask("systemctl", verb, SERVICE) is None:
            log = self._machine.ask("journalctl", f"--unit={SERVICE}", "--lines=20", "--output=cat") or ""
            said = re.findall(r"^tilegate: (.*)", log, re.MULTILINE)
            raise TilegateError(
                f"The service did not start. {said[-1] if said else 'See `journalctl -u tilegate`.'}"
            )

    def _is(self, state: str) -> bool:
        if state == "active" and not self._machine.runs_systemd:
            return False  # In a chroot, systemctl would answer with success.
        return self._machine.ask("systemctl", f"is-{state}", SERVICE) is not None

    @property
    def _is_example(self) -> bool:
        return self._machine.read(CONFIG) == self._example

    @property
    def _ready(self) -> bool:
        return not self._probed["model_problem"]

    @cached_property
    def _probed(self) -> dict[str, Any]:
        return self._probe(CONFIG)

    def _probe(self, config: PurePosixPath) -> dict[str, Any]:
        machine = self._machine
        probe: list[str | Path] = [
            self._release.python,
            "-I",
            "-m",
            "deploy.install.probe",
            machine.path(config),
        ]
        output = machine.run("runuser", "-u", USER, "--", *probe, *(["--pi"] if machine.is_pi else []))
        found: dict[str, Any] = json.loads(output.splitlines()[-1])
        return found


def example_config() -> str:
    """What a device is given that has none."""
    return _for_device(SOURCE / "edge/config/line.toml")


def _for_device(config: Path) -> str:
    """The configuration, with its model in the folder that a push may write to."""
    text = config.read_text(encoding="utf-8-sig", errors="surrogateescape")
    return _MODEL_SETTING.sub(f'model = "{MODEL}"', text, count=1)
