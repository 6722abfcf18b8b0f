"""What a device needs before tilegate itself: a system that suits, its packages, and a user."""

import os
import sys

from deploy.install.drivers import Needs
from deploy.install.machine import Machine
from deploy.install.plan import Action
from deploy.install.wheel import units_folder
from deploy.places import CONFIG, DEVICE_GROUPS, MODEL, RUNTIME, STATE, TMPFILES, USER
from edge.terms.errors import TilegateError

PACKAGES = ("python3-numpy",)
PI_PACKAGES = ("python3-lgpio",)
ONLINE_PACKAGES = ("python3-pip-whl", "ca-certificates")


def check_system(machine: Machine) -> None:
    # A 32-bit Raspberry Pi OS may well run a 64-bit kernel, so uname would not tell.
    architecture = machine.ask("dpkg", "--print-architecture") if sys.platform == "linux" else None
    if architecture not in ("arm64", "amd64"):
        raise TilegateError(
            f"This is {f'a {architecture}' if architecture else 'no Debian'} system, and tilegate installs on 64-bit "
            "Raspberry Pi OS Bookworm or Trixie. To install on a Pi from here, name it as USER@HOST."
        )


def package_actions(machine: Machine, online: bool, needs: Needs, from_kit: bool) -> list[Action]:
    wanted = PACKAGES + needs.packages + (needs.pi_packages + PI_PACKAGES if machine.is_pi else ())
    wanted += ONLINE_PACKAGES if online else ()
    missing = _missing(machine, wanted)
    # A change of camera driver brings new packages to a device that has been online before.
    if missing and not online and (from_kit or _missing(machine, ONLINE_PACKAGES)):
        raise TilegateError(
            "This system lacks packages that no kit holds. "
            f"Add them where there is internet: sudo apt install {' '.join(missing)}"
        )

    def install() -> None:
        remedy = "Check the internet connection. Without one, use a kit: `tilegate deploy kit`."
        apt = ("apt-get", "-qy", "-o", "DPkg::Lock::Timeout=300")  # A new Pi is often busy updating itself.
        machine.run(*apt, "update", remedy=remedy)
        machine.run(*apt, "install", "--no-install-recommends", *missing, remedy=remedy)

    return [Action(f"Install with apt: {', '.join(missing)}.", install)] if missing else []


def _missing(machine: Machine, packages: tuple[str, ...]) -> list[str]:
    states = {name: machine.ask("dpkg-query", "-Wf", "${db:Status-Status}", name) for name in packages}
    return [name for name in packages if states[name] != "installed"]


def user_actions(machine: Machine) -> list[Action]:
    def make_user() -> None:
        for group in (USER, *DEVICE_GROUPS):
            machine.run("groupadd", "--system", "--force", group)
        if machine.ask("id", USER) is None:
            machine.run(
                "useradd",
                "--system",
                f"--gid={USER}",
                f"--home-dir={STATE}",
                "--shell=/usr/sbin/nologin",
                USER,
            )
        machine.run("usermod", "--append", f"--groups={','.join(DEVICE_GROUPS)}", USER)

    def make_folders() -> None:
        for place, owner, mode in folders:
            machine.run("install", "-d", "-o", owner, "-g", USER, "-m", mode, machine.path(place))
        machine.write(TMPFILES, (units_folder() / TMPFILES.name).read_text(encoding="utf-8"))

    # The group may read the configuration and the journal, and change models. New files take the group.
    folders = (
        (CONFIG.parent, "root", "2750"),
        (STATE, USER, "0750"),
        (MODEL.parent, USER, "2770"),
        (RUNTIME, USER, "0750"),
    )
    actions = []
    if not set(DEVICE_GROUPS) <= _groups(machine, USER):
        actions.append(Action(f"Make the user {USER}, in the groups {', '.join(DEVICE_GROUPS)}.", make_user))
    person = os.environ.get("SUDO_USER", "root")
    if person != "root" and USER not in _groups(machine, person):
        words = (
            f"Add {person} to the group {USER}, which may push models, steer the line and read its journal."
        )
        actions.append(
            Action(words, lambda: machine.run("usermod", "--append", f"--groups={USER}", "--", person))
        )
    if not all(os.access(machine.path(place), os.F_OK) for place in (CONFIG.parent, MODEL.parent, TMPFILES)):
        actions.append(Action(f"Make {CONFIG.parent}, {MODEL.parent} and {RUNTIME}.", make_folders))
    return actions


def _groups(machine: Machine, user: str) -> set[str]:
    return set((machine.ask("id", "-nG", "--", user) or "").split())
