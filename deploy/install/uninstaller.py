"""Plans the removal of what the installer made."""

import os
import shutil
from functools import partial

from deploy.install.boot import without_block
from deploy.install.drivers import Needs, driver_actions
from deploy.install.machine import Machine
from deploy.install.plan import Action
from deploy.places import (
    BOOT_CONFIG,
    CONFIG,
    HOME,
    PROGRAM,
    RUNTIME,
    SERVICE,
    STATE,
    TMPFILES,
    UNIT,
    USER,
    VENV,
)


def uninstall_actions(machine: Machine, purge: bool) -> list[Action]:
    def remove_service() -> None:
        # Stopped while its program is still there, so that the stop hook can drive the outputs off.
        machine.run("systemctl", "disable", *(["--now"] if machine.runs_systemd else []), SERVICE)
        machine.path(UNIT).unlink()
        if machine.runs_systemd:
            machine.run("systemctl", "daemon-reload")

    def remove_user() -> None:
        machine.run("userdel", USER)
        if machine.ask("getent", "group", USER) is not None:
            machine.run("groupdel", USER)

    actions = []
    if machine.path(UNIT).exists():
        actions.append(Action(f"Stop the line, and remove {SERVICE}.", remove_service))
    boot = machine.read(BOOT_CONFIG)
    if (cleared := without_block(boot)) != boot:
        words = (
            f"Take tilegate's lines out of {BOOT_CONFIG}. After a reboot, only resistors hold the gates idle."
        )
        actions.append(Action(words, partial(machine.write, BOOT_CONFIG, cleared)))
    link = machine.path(PROGRAM)
    if link.is_symlink() and link.readlink() == machine.path(VENV / "bin/tilegate"):
        actions.append(Action(f"Remove {PROGRAM}.", link.unlink))
    if machine.path(TMPFILES).exists():
        actions.append(Action(f"Remove {TMPFILES}.", machine.path(TMPFILES).unlink))
    actions += driver_actions(machine, Needs())
    folders = {HOME: "", RUNTIME: ""}
    if purge:
        folders |= {
            CONFIG.parent: ": the configuration and calibration",
            STATE: ": every model and the journal",
        }
    for place, content in folders.items():
        if os.path.lexists(machine.path(place)):
            actions.append(Action(f"Delete {place}{content}.", partial(shutil.rmtree, machine.path(place))))
    if purge and machine.ask("id", USER) is not None:
        actions.append(Action(f"Remove the user and the group {USER}.", remove_user))
    return actions
